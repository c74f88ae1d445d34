#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>

#include "core/runtime/delivery_policy.hpp"

namespace eddy::plugin {

/// Starts an output's deliveries in their order within each lane, and holds a lane while one of its
/// deliveries backs off.
class lane_queue {
 public:
  /// One delivery's position in its lane.
  struct place {
    std::shared_ptr<const exchange> origin;
    std::uint64_t arrival = 0;
    /// Whether no other delivery of the lane may be in flight beside this one.
    bool alone = false;
    /// The gaps between its retries, if the config chooses them.
    const backoff* gaps = nullptr;
  };

  /// `window` is how many deliveries of one lane may be in flight.
  lane_queue(scheduler& loop, std::size_t window) : loop_{&loop}, window_{window} {}

  /// Completes when it is the delivery's turn. It must then `retry` or `leave`.
  future<void> enter(const place& own);

  /// Backs the lane off, and completes when it is this delivery's turn again. No later delivery
  /// starts before that.
  /// Returns nothing if the backlog entry asks for the delivery back. It must then `leave`.
  std::optional<future<void>> retry(const place& own, const error& cause, unsigned attempts,
                                    bool output_down);

  /// Gives up the turn, and waits for the next one without a gap of its own.
  future<void> requeue(const place& own);

  void leave(const place& own, bool delivered);

 private:
  struct queued {
    promise<void> turn;
    bool alone = false;
  };

  struct lane {
    /// Keyed by order of arrival, so that a failed delivery returns to its old position.
    std::map<std::uint64_t, queued> queue;
    std::size_t in_flight = 0;
    bool alone_in_flight = false;
    bool advancing = false;
    bool backing_off = false;
    instant resume_at{};
    /// Set from a failure until a delivery succeeds.
    std::optional<retry_timer> timer;
  };

  bool may_start(const lane& current) const;
  void advance(std::uint64_t lane_id);
  detached back_off(lane& current, std::shared_ptr<const exchange> waiting);

  scheduler* loop_;
  std::size_t window_;
  /// Only the lanes that have work. An idle lane is erased.
  std::unordered_map<std::uint64_t, lane> lanes_;
};

}  // namespace eddy::plugin
