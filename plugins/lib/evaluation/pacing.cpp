#include "plugins/lib/evaluation/pacing.hpp"

#include <algorithm>

#include "core/message/delivery.hpp"
#include "net/loop/event_loop.hpp"

namespace eddy::evaluation {

error abandoned_error(const exchange& origin) {
  if (origin.revoked()) return revoked_error();
  return {fault::timeout, "the caller has left or run out of time"};
}

future<result<void>> wait_for(scheduler& loop, duration span, const exchange& origin) {
  // This polls, because a caller's disconnect is signalled only on the caller's own shard.
  constexpr duration poll_interval = std::chrono::milliseconds{200};
  const auto end = from_now(std::max(span, duration{}));
  while (!origin.abandoned()) {
    const auto rest = std::min(end, origin.deadline.load()) - clock::now();
    const auto delay = std::clamp(rest, duration{}, poll_interval);
    co_await sleep(loop, delay);
    if (clock::now() >= end && !origin.abandoned()) co_return result<void>{};
  }
  co_return fail(abandoned_error(origin));
}

future<void> sleep_until(scheduler& loop, instant due, const cancellation& cancelled) {
  if (cancelled.fired()) co_return;
  const promise<void> woken;
  net::timer wakeup{loop, [woken] { woken.set(); }};
  wakeup.set(due);
  const cancellation::watch cut_short{cancelled, [&] { wakeup.set(clock::now()); }};
  co_await woken.get_future();
}

future<result<void>> time_slice::renew(scheduler& loop, const exchange& origin) {
  auto paused = co_await wait_for(loop, {}, origin);
  end_ = clock::now() + length;
  co_return paused;
}

}  // namespace eddy::evaluation
