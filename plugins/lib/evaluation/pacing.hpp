#pragma once

#include <chrono>

#include "core/async/future.hpp"
#include "core/async/scheduler.hpp"
#include "core/base/error.hpp"
#include "core/message/exchange.hpp"

/// Waits and loops that let other requests pass, and that end when their own is abandoned.
namespace eddy::evaluation {

/// The failure of work that stops because `origin` is abandoned.
error why_abandoned(const exchange& origin);

/// Fails as soon as `origin` is abandoned. Even for no time at all, it gives the shard a turn.
future<result<void>> wait_for(scheduler& loop, duration span, const exchange& origin);

/// Ends as soon as `unwanted` fires. That must belong to this shard, and so this need not poll.
future<void> sleep_until(scheduler& loop, instant due, const cancellation& unwanted);

/// How long a loop may keep its shard.
class time_slice {
 public:
  bool spent() const { return clock::now() >= end_; }

  /// Lets the shard serve others, and begins the next slice.
  future<result<void>> renew(scheduler& loop, const exchange& origin);

 private:
  static constexpr std::chrono::milliseconds length{1};
  instant end_ = clock::now() + length;
};

}  // namespace eddy::evaluation
