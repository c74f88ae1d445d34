#pragma once

#include <algorithm>

#include "core/async/scheduler.hpp"
#include "core/message/exchange.hpp"

namespace eddy {

/// Sleeps for `gap`. Wakes within 100 ms if the input revokes the exchange.
inline future<void> pause(scheduler& loop, duration gap, const exchange& origin) {
  const duration longest_nap = origin.revocation ? std::chrono::milliseconds{100} : gap;
  for (const auto until = from_now(gap); !origin.revoked() && clock::now() < until;) {
    co_await sleep(loop, std::min(until - clock::now(), longest_nap));
  }
}

}  // namespace eddy
