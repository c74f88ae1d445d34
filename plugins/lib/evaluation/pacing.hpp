#pragma once

#include <chrono>

#include "core/async/future.hpp"
#include "core/async/pause.hpp"
#include "core/async/scheduler.hpp"
#include "core/base/error.hpp"
#include "core/message/exchange.hpp"

/// Timers for inputs that poll, and time slices that let other requests run.
namespace eddy::evaluation {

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
