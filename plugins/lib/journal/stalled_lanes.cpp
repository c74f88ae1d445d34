#include "plugins/lib/journal/stalled_lanes.hpp"

namespace eddy::journal {

auto stalled_lanes::enter(std::uint64_t lane) -> member {
  const std::lock_guard lock{mutex_};
  auto& own = lanes_[lane];
  ++own.entries;
  if (own.stalling != 0) outside_window_->add();
  return {lane};
}

void stalled_lanes::note_retry(member& entry, const retry_notice& notice) {
  // Reading past a lane has a cost, which a brief failure does not justify. Nor does an outage of
  // the only output, since no other lane could be delivered either.
  constexpr unsigned brief_attempts = 3;
  const bool brief = notice.attempts != 0 && notice.attempts <= brief_attempts;
  if (brief || (notice.output_down && has_one_output_)) return;
  const std::lock_guard lock{mutex_};
  if (entry.left || std::exchange(entry.stalls, true)) return;
  auto& own = lanes_.at(entry.lane);
  if (own.stalling++ == 0) outside_window_->add(own.entries);
}

void stalled_lanes::leave(member& entry) {
  const std::lock_guard lock{mutex_};
  entry.left = true;
  auto& own = lanes_.at(entry.lane);
  if (own.stalling != 0) outside_window_->remove();
  --own.entries;
  if (entry.stalls && --own.stalling == 0) outside_window_->remove(own.entries);
  if (own.entries == 0) lanes_.erase(entry.lane);
}

bool stalled_lanes::has_entries(std::uint64_t lane) const {
  const std::lock_guard lock{mutex_};
  return lanes_.contains(lane);
}

bool stalled_lanes::is_stalled(std::uint64_t lane) const {
  const std::lock_guard lock{mutex_};
  const auto found = lanes_.find(lane);
  return found != lanes_.end() && found->second.stalling != 0;
}

}  // namespace eddy::journal
