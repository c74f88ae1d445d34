#include "plugins/lib/journal/stalled_lanes.hpp"

#include <algorithm>

namespace eddy::journal {

void stalled_lanes::enter(std::uint64_t lane) {
  auto& own = lanes_[lane];
  ++own.entries;
  if (own.stalled) outside_window_->add();
  schedule_tick();
}

bool stalled_lanes::leave(std::uint64_t lane) {
  constexpr unsigned max_ticks_to_stall = 32;
  auto& own = lanes_.at(lane);
  const bool was_stalled = std::exchange(own.stalled, false);
  if (was_stalled) {
    outside_window_->remove(own.entries);
    own.ticks_to_stall = std::min(2 * own.ticks_to_stall, max_ticks_to_stall);
  }
  own.idle_ticks = 0;
  if (--own.entries == 0) lanes_.erase(lane);
  return was_stalled;
}

bool stalled_lanes::is_stalled(std::uint64_t lane) const {
  const auto found = lanes_.find(lane);
  return found != lanes_.end() && found->second.stalled;
}

void stalled_lanes::tick() {
  const bool may_stall = !reading && !(all_blocked_ && all_blocked_());
  std::size_t leaving = 0;
  for (auto& [lane, own] : lanes_) {
    // Lane 0 holds all of a backlog's ordered entries, so there is no other lane to read on for.
    if (++own.idle_ticks < own.ticks_to_stall || !may_stall || own.stalled || lane == 0) continue;
    own.stalled = true;
    leaving += own.entries;
  }
  if (!lanes_.empty()) schedule_tick();
  if (leaving != 0) outside_window_->add(leaving);
}

void stalled_lanes::schedule_tick() {
  if (std::exchange(tick_scheduled_, true)) return;
  loop_->after(std::chrono::seconds{1}, [weak = weak_from_this()] {
    const auto self = weak.lock();
    if (!self) return;
    self->tick_scheduled_ = false;
    if (!self->lanes_.empty()) self->tick();
  });
}

}  // namespace eddy::journal
