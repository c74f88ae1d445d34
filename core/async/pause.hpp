#pragma once

#include "core/async/scheduler.hpp"
#include "core/base/error.hpp"
#include "core/message/exchange.hpp"

namespace eddy {

/// How soon a wait notices that its exchange is abandoned. An exchange can be revoked, or lose its
/// caller, on any thread, so waits look for that and are not told.
inline constexpr duration cancellation_latency = std::chrono::milliseconds{100};

/// Returns the error for work that stops because `origin` is abandoned.
error abandoned_error(const exchange& origin);

/// Waits for `span`, and fails early if `origin` is abandoned. Even a zero `span` yields to the
/// event loop. This is how any work for an exchange sleeps.
future<result<void>> pause(scheduler& loop, duration span, const exchange& origin);

}  // namespace eddy
