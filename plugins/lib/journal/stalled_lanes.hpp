#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <unordered_map>

#include "plugins/lib/journal/backoff_count.hpp"

namespace eddy::journal {

/// Tracks the lanes of a source's ordered deliveries. A lane is *stalled* if it finishes nothing
/// while the source's window is full. Its deliveries then leave the window, so that the source
/// reads on for other lanes. It moves again as soon as one of them ends.
///
/// Use it on the source's shard.
class stalled_lanes : public std::enable_shared_from_this<stalled_lanes> {
 public:
  /// No lane stalls while `all_blocked` is true, as in an outage of the only output.
  stalled_lanes(scheduler& loop, std::shared_ptr<backoff_count> outside_window,
                std::function<bool()> all_blocked = {})
      : loop_{&loop},
        outside_window_{std::move(outside_window)},
        all_blocked_{std::move(all_blocked)} {}

  /// Set while the source waits in its `read`, which shows that its window has room.
  bool reading = false;

  void enter(std::uint64_t lane);
  /// Returns true if the lane was stalled until now.
  bool leave(std::uint64_t lane);

  bool has_entries(std::uint64_t lane) const { return lanes_.contains(lane); }
  bool is_stalled(std::uint64_t lane) const;

  /// Called once a second while any lane has entries.
  void tick();

 private:
  struct lane_state {
    std::size_t entries = 0;
    unsigned idle_ticks = 0;
    /// Doubles with each stall. Reading past a lane has a cost, which one that is only slow would
    /// otherwise pay for each message.
    unsigned ticks_to_stall = 2;
    bool stalled = false;
  };

  void schedule_tick();

  scheduler* loop_;
  std::shared_ptr<backoff_count> outside_window_;
  std::function<bool()> all_blocked_;
  /// Only the lanes that have entries.
  std::unordered_map<std::uint64_t, lane_state> lanes_;
  bool tick_scheduled_ = false;
};

}  // namespace eddy::journal
