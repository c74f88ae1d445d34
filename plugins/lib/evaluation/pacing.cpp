#include "plugins/lib/evaluation/pacing.hpp"

#include "net/loop/event_loop.hpp"

namespace eddy::evaluation {

future<void> sleep_until(scheduler& loop, instant due, const cancellation& cancelled) {
  if (cancelled.fired()) co_return;
  const promise<void> woken;
  net::timer wakeup{loop, [woken] { woken.set(); }};
  wakeup.set(due);
  const cancellation::watch cut_short{cancelled, [&] { wakeup.set(clock::now()); }};
  co_await woken.get_future();
}

future<result<void>> time_slice::renew(scheduler& loop, const exchange& origin) {
  auto paused = co_await pause(loop, {}, origin);
  end_ = clock::now() + length;
  co_return paused;
}

}  // namespace eddy::evaluation
