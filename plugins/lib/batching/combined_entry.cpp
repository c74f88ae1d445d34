#include "plugins/lib/batching/combined_entry.hpp"

#include <algorithm>

namespace eddy::batching {
namespace {

std::pair<std::uint64_t, std::uint64_t> request_of(const message& one) {
  const auto& id = one.meta.origin()->id;
  return {id.issuer, id.serial};
}

}  // namespace

void combined_entry::add(const std::shared_ptr<backlog_entry>& entry, const batch& messages) {
  add(entry);
  for (const auto& one : messages) {
    auto& owner = owners_.try_emplace(request_of(one), entry.get()).first->second;
    if (owner != entry.get()) owner = nullptr;
    auto& exact = by_serial_.try_emplace({request_of(one), one.serial}, entry.get()).first->second;
    if (exact != entry.get()) exact = nullptr;
  }
}

bool combined_entry::may_wait(const retry_notice& notice) {
  const auto ask_members = [&] {
    return std::ranges::all_of(members_, [&](const auto& one) { return one->may_wait(notice); });
  };
  // No message is to blame for an output that is down.
  if (notice.output_down) return ask_members();
  constexpr unsigned attempts_together = 3;
  const bool stuck = notice.attempts >= attempts_together;
  if (!ordered()) return !stuck && ask_members();

  const bool waits_long = notice.cause.retry_after > std::chrono::seconds{1};
  if (recall_->holds_several_lanes && (stuck || waits_long || notice.attempts == 0)) {
    // This comes before the output's lane moves on, so that no later batch can pass.
    caused_recall_ = recall_->requested = true;
    return false;
  }
  // Until it is taken apart no member is blamed, so that the journal lists only the bad one.
  if (takes_turns_ && notice.attempts != 0) return !stuck && !waits_long;
  return recall_->holds_several_lanes || ask_members();
}

void combined_entry::failed_collectively() {
  if (ordered()) caused_recall_ = recall_->requested = true;
}

void combined_entry::destination_returned() {
  for (const auto& one : members_) one->destination_returned();
}

bool combined_entry::take_if_delivered(const plugin::provenance& output, const message& one) {
  auto* owner = owner_of(one);
  return owner != nullptr && owner->take_if_delivered(output, one);
}

void combined_entry::record_delivered(const plugin::provenance& output, batch&& messages) {
  for (auto& one : messages) {
    if (auto* owner = owner_of(one)) owner->record_delivered(output, {std::move(one)});
  }
}

backlog_entry* combined_entry::owner_of(const message& one) const {
  const auto found = owners_.find(request_of(one));
  if (found == owners_.end()) return nullptr;
  if (found->second != nullptr) return found->second;
  const auto exact = by_serial_.find({found->first, one.serial});
  return exact != by_serial_.end() ? exact->second : nullptr;
}

}  // namespace eddy::batching
