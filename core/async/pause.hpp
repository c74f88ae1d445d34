#pragma once

#include <algorithm>

#include "core/async/scheduler.hpp"
#include "core/message/exchange.hpp"

namespace eddy {

/// Sleeps for `delay`. Wakes within 100 ms if the input revokes the exchange.
inline future<void> pause(scheduler& loop, duration delay, const exchange& origin) {
  const duration poll_interval = origin.revocation ? std::chrono::milliseconds{100} : delay;
  for (const auto until = from_now(delay); !origin.revoked() && clock::now() < until;) {
    co_await sleep(loop, std::min(until - clock::now(), poll_interval));
  }
}

}  // namespace eddy
