#include "core/async/pause.hpp"

#include <algorithm>

#include "core/message/delivery.hpp"

namespace eddy {

error abandoned_error(const exchange& origin) {
  if (origin.revoked()) return revoked_error();
  return {fault::timeout, "the caller has left or run out of time"};
}

future<result<void>> pause(scheduler& loop, duration span, const exchange& origin) {
  const auto end = from_now(std::max(span, duration{}));
  while (!origin.abandoned()) {
    const auto rest = std::min(end, origin.deadline.load()) - clock::now();
    co_await sleep(loop, std::clamp(rest, duration{}, cancellation_latency));
    if (clock::now() >= end && !origin.abandoned()) co_return result<void>{};
  }
  co_return fail(abandoned_error(origin));
}

}  // namespace eddy
