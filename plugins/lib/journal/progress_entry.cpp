#include "plugins/lib/journal/progress_entry.hpp"

#include <utility>

namespace eddy::journal {

progress_entry::progress_entry(std::shared_ptr<backlog_entry> outer)
    : backlog_entry{!outer || outer->ordered()}, outer_{std::move(outer)} {}

bool progress_entry::may_wait(const retry_notice& notice) {
  return !outer_ || outer_->may_wait(notice);
}

void progress_entry::failed_collectively() {
  if (outer_) outer_->failed_collectively();
}

void progress_entry::destination_returned() {
  if (outer_) outer_->destination_returned();
}

bool progress_entry::take_if_delivered(const plugin::provenance& output, const message& one) {
  const std::lock_guard lock{mutex_};
  if (progress_.take(output, one)) return true;
  if (!outer_ || !outer_->take_if_delivered(output, one)) return false;
  // The outer entry answers only once for each message.
  progress_.add(output, {one});
  return true;
}

void progress_entry::record_delivered(const plugin::provenance& output, batch&& messages) {
  if (outer_) outer_->record_delivered(output, batch{messages});
  const std::lock_guard lock{mutex_};
  if (!concluded_) progress_.add(output, std::move(messages));
}

void progress_entry::restart() {
  const std::lock_guard lock{mutex_};
  progress_ = progress{progress_.encode()};
}

progress progress_entry::conclude() {
  const std::lock_guard lock{mutex_};
  concluded_ = true;
  return std::exchange(progress_, {});
}

}  // namespace eddy::journal
