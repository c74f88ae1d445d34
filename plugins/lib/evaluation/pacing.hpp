#pragma once

#include <chrono>

#include "core/async/future.hpp"
#include "core/async/scheduler.hpp"
#include "core/base/error.hpp"
#include "core/message/exchange.hpp"

/// Waits and time slices that let other requests run, and that end when their request is abandoned.
namespace eddy::evaluation {

/// Returns the error for work that stops because `origin` is abandoned.
error abandoned_error(const exchange& origin);

/// Waits for `span`, and fails early if `origin` is abandoned. Even a zero `span` yields to the
/// event loop.
future<result<void>> wait_for(scheduler& loop, duration span, const exchange& origin);

/// Sleeps until `due`, or until `cancelled` fires. `cancelled` must belong to this shard.
future<void> sleep_until(scheduler& loop, instant due, const cancellation& cancelled);

/// Limits how long a loop runs on its shard before it yields.
class time_slice {
 public:
  bool spent() const { return clock::now() >= end_; }

  /// Yields to the event loop, and starts the next slice. Fails if `origin` is abandoned.
  future<result<void>> renew(scheduler& loop, const exchange& origin);

 private:
  static constexpr std::chrono::milliseconds length{1};
  instant end_ = clock::now() + length;
};

}  // namespace eddy::evaluation
