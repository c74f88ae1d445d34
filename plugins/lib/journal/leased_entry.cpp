#include "plugins/lib/journal/leased_entry.hpp"

#include <algorithm>

#include "core/runtime/delivery_policy.hpp"

namespace eddy::journal {

leased_entry::leased_entry(std::shared_ptr<reader_state> reader, const store::journal_entry& stored,
                           const stored_order& order)
    : backlog_entry{reader->queue->lanes.keeps_order(order)},
      reader_{std::move(reader)},
      id_{stored.id},
      queue_{stored.queue},
      size_{stored.size},
      earlier_attempts_{stored.attempts},
      order_{order},
      progress_{stored.progress} {}

bool leased_entry::may_wait(const retry_notice& notice) {
  const std::lock_guard lock{mutex_};
  // An output that `drop_on` has given up on can outlast the delivery.
  if (concluded_) return false;
  attempts_ = std::max(attempts_, notice.attempts);
  // While the only output is down no later entry could be delivered, so reading on gains nothing.
  const bool holds_window =
      ordered() || (notice.output_down && reader_->queue->lanes.has_one_output());
  if (!holds_window && !reader_->ended && !finds_room(notice)) {
    if (!deferred_at_) deferred_at_ = reader_->returns;
    return false;
  }
  reader_->queue->store->note_failure(
      {id_, queue_, earlier_attempts_ + attempts_, stored_error(notice.cause)});
  return true;
}

bool leased_entry::finds_room(const retry_notice& notice) {
  // The part that was deferred cannot be retried before the rest of the delivery ends.
  if (deferred_at_) return false;
  const auto count = reader_->backing_off->size();
  const auto memory = reader_->policy->memory->used();
  // Sources pause at a quarter of the budget, so entries that back off stay well below that.
  const auto room = reader_->policy->limits.max_buffered_bytes / 8;
  const bool within_bound = count < max_backing_off && memory < room;
  if (left_window_) {
    return !over_bound_ || within_bound || notice.needed_as_probe || notice.attempts < 2;
  }
  const bool as_probe = notice.needed_as_probe && count < 2 * max_backing_off && memory < 4 * room;
  if (!within_bound && !as_probe) return false;
  left_window_ = true;
  over_bound_ = !within_bound;
  reader_->backing_off->add();
  return true;
}

void leased_entry::destination_returned() {
  ++reader_->returns;
  if (reader_->has_deferred.exchange(false)) {
    reader_->queue->store->retry_deferred(reader_->queue->channel);
  }
}

bool leased_entry::take_if_delivered(const plugin::provenance& output, const message& one) {
  const std::lock_guard lock{mutex_};
  return progress_.take(output, one);
}

void leased_entry::record_delivered(const plugin::provenance& output, batch&& messages) {
  const std::lock_guard lock{mutex_};
  if (!concluded_) progress_.add(output, std::move(messages));
}

progress leased_entry::conclude() {
  const std::lock_guard lock{mutex_};
  concluded_ = true;
  if (std::exchange(left_window_, false)) reader_->backing_off->remove();
  // The recorded messages keep their exchange alive, and that keeps this entry.
  return std::exchange(progress_, {});
}

store::lease_end leased_entry::lease() const {
  const std::lock_guard lock{mutex_};
  return {.id = id_,
          .queue = queue_,
          .size = size_,
          .attempts = earlier_attempts_ + std::max(attempts_, 1U)};
}

duration leased_entry::deferral_gap() const {
  const std::lock_guard lock{mutex_};
  if (deferred_at_ && *deferred_at_ != reader_->returns) return {};
  return growing_gap(std::chrono::seconds{5}, static_cast<unsigned>(earlier_attempts_));
}

}  // namespace eddy::journal
