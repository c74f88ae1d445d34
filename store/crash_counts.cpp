#include "store/crash_counts.hpp"

#include <algorithm>

#include "store/data_dir.hpp"

namespace eddy::store {
namespace {

constexpr std::uint32_t suspect_crashes = 2;
/// Ends a crash loop even if the message never gets to be in flight alone.
constexpr std::uint32_t max_crashes = 10;

}  // namespace

crash_counts::crash_counts(const std::filesystem::path& file)
    : file_{open_private(file)}, slots_(std::filesystem::file_size(file) / sizeof(slot)) {
  if (::pread(file_.get(), slots_.data(), slots_.size() * sizeof(slot), 0) < 0) {
    throw std::runtime_error{"cannot read " + file.string() + ": " + describe_errno()};
  }
  std::uint32_t most = suspect_crashes;
  for (auto i = slots_.size(); i-- != 0;) {
    auto& one = change(i);
    if (one.key == 0 || one.version != slot{}.version || !by_key_.emplace(one.key, i).second) {
      one = {};
      free_.push_back(i);
    } else if (one.now == phase::in_flight || one.now == phase::alone) {
      ++one.crashes;
      one.now = one.now == phase::alone || one.crashes >= max_crashes ? phase::blamed : phase::idle;
      most = std::max(most, one.crashes);
    }
  }
  // A message may take longer than the period to crash the process, so each crash doubles it.
  period_ = std::chrono::seconds{5U << std::min(most - suspect_crashes, 3U)};
  flush();
}

crash_counts::slot& crash_counts::change(std::size_t index) {
  changed_from_ = std::min(changed_from_, index);
  changed_to_ = std::max(changed_to_, index + 1);
  return slots_[index];
}

bool crash_counts::is_blamed(std::int64_t key) const {
  const auto found = by_key_.find(key);
  return found != by_key_.end() && slots_[found->second].now == phase::blamed;
}

bool crash_counts::try_start(std::int64_t key, bool behind_others, instant now) {
  const auto [found, added] =
      by_key_.try_emplace(key, free_.empty() ? slots_.size() : free_.back());
  if (added) free_.empty() ? static_cast<void>(slots_.emplace_back()) : free_.pop_back();
  auto& own = change(found->second);
  own.key = key;
  if (own.crashes < suspect_crashes) {
    own.now = phase::in_flight;
    return true;
  }
  first_suspect_at_ = std::min(first_suspect_at_, now);
  const auto periods = std::min<std::int64_t>((now - first_suspect_at_) / period_, 20);
  if (suspects_.size() >= std::size_t{1} << periods || (behind_others && periods == 0))
    return false;
  if (suspects_.size() == 1) {
    const auto other = by_key_.find(*suspects_.begin());
    if (other != by_key_.end()) change(other->second).now = phase::in_flight;
  }
  own.now = suspects_.empty() && !behind_others ? phase::alone : phase::in_flight;
  suspects_.insert(key);
  return true;
}

void crash_counts::clear(std::int64_t key) {
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return;
  change(found->second) = {};
  free_.push_back(found->second);
  by_key_.erase(found);
}

void crash_counts::finish(std::int64_t key) {
  clear(key);
  suspects_.erase(key);
}

void crash_counts::reopen(const std::filesystem::path& file) {
  file_ = open_private(file);
  changed_from_ = 0;
  changed_to_ = slots_.size();
}

void crash_counts::flush() {
  if (changed_to_ == 0) return;
  const auto bytes = (changed_to_ - changed_from_) * sizeof(slot);
  const auto offset = static_cast<off_t>(changed_from_ * sizeof(slot));
  // A full disk must not stop deliveries, which free it. The next flush tries again.
  if (::pwrite(file_.get(), &slots_[changed_from_], bytes, offset) != static_cast<ssize_t>(bytes)) {
    return;
  }
  changed_from_ = SIZE_MAX;
  changed_to_ = 0;
}

}  // namespace eddy::store
