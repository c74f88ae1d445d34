#include "plugins/lib/evaluation/pacing.hpp"

#include <algorithm>

#include "core/message/delivery.hpp"
#include "net/loop/event_loop.hpp"

namespace eddy::evaluation {

error why_abandoned(const exchange& origin) {
  if (origin.revoked()) return revoked_error();
  return {fault::timeout, "the caller has left or run out of time"};
}

future<result<void>> wait_for(scheduler& loop, duration span, const exchange& origin) {
  // A caller that leaves tells only its own shard, which need not be this one.
  constexpr duration longest_nap = std::chrono::milliseconds{200};
  const auto end = from_now(std::max(span, duration{}));
  while (!origin.abandoned()) {
    const auto rest = std::min(end, origin.deadline.load()) - clock::now();
    const auto nap = std::clamp(rest, duration{}, longest_nap);
    co_await sleep(loop, nap);
    if (clock::now() >= end && !origin.abandoned()) co_return result<void>{};
  }
  co_return fail(why_abandoned(origin));
}

future<void> sleep_until(scheduler& loop, instant due, const cancellation& unwanted) {
  if (unwanted.fired()) co_return;
  const promise<void> woken;
  net::timer alarm{loop, [woken] { woken.set(); }};
  alarm.set(due);
  const cancellation::watch cut_short{unwanted, [&] { alarm.set(clock::now()); }};
  co_await woken.get_future();
}

future<result<void>> time_slice::renew(scheduler& loop, const exchange& origin) {
  auto paused = co_await wait_for(loop, {}, origin);
  end_ = clock::now() + length;
  co_return paused;
}

}  // namespace eddy::evaluation
