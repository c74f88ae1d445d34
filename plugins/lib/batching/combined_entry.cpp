#include "plugins/lib/batching/combined_entry.hpp"

#include <algorithm>

namespace eddy::batching {
namespace {

std::pair<std::uint64_t, std::uint64_t> request_of(const message& one) {
  const auto& id = one.meta.origin()->id;
  return {id.issuer, id.serial};
}

}  // namespace

member_entry::member_entry(std::shared_ptr<backlog_entry> stored)
    : backlog_entry{!stored || stored->ordered()}, stored_{std::move(stored)} {}

bool member_entry::may_wait(const retry_notice& notice) {
  return !stored_ || stored_->may_wait(notice);
}

void member_entry::destination_returned() {
  if (stored_) stored_->destination_returned();
}

bool member_entry::take_if_delivered(const plugin::provenance& output, const message& one) {
  const std::lock_guard lock{mutex_};
  if (progress_.take(output, one)) return true;
  if (!stored_ || !stored_->take_if_delivered(output, one)) return false;
  // The stored entry answers only once for each message.
  progress_.add(output, {one});
  return true;
}

void member_entry::record_delivered(const plugin::provenance& output, batch&& messages) {
  if (stored_) stored_->record_delivered(output, batch{messages});
  const std::lock_guard lock{mutex_};
  progress_.add(output, std::move(messages));
}

void member_entry::restart() {
  const std::lock_guard lock{mutex_};
  progress_ = journal::progress{progress_.encode()};
}

void combined_entry::add(const std::shared_ptr<backlog_entry>& entry, const batch& messages) {
  add(entry);
  for (const auto& one : messages) {
    auto& owner = owners_.try_emplace(request_of(one), entry.get()).first->second;
    if (owner != entry.get()) owner = nullptr;
  }
}

bool combined_entry::may_wait(const retry_notice& notice) {
  // A batch that keeps failing may hold one bad message, so it is handed back to be taken apart.
  constexpr unsigned attempts_together = 3;
  const bool stays = notice.output_down || notice.attempts < attempts_together;
  // Until then no member is blamed, so that the journal lists only the bad one as failing.
  if (takes_turns_ && !notice.output_down)
    return stays && notice.cause.retry_after <= std::chrono::seconds{1};
  return (stays || ordered()) &&
         std::ranges::all_of(members_, [&](const auto& one) { return one->may_wait(notice); });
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
  return found != owners_.end() ? found->second : nullptr;
}

}  // namespace eddy::batching
