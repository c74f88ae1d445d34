#pragma once

#include "core/cancellation.hpp"
#include "net/event_loop.hpp"

namespace eddy::http {

/// Ends early if `unwanted`, which belongs to this shard, fires.
inline future<void> sleep_until(scheduler& loop, instant due, const cancellation& unwanted) {
  if (unwanted.fired()) co_return;
  const promise<void> woken;
  net::timer alarm{loop, [woken] { woken.set(); }};
  alarm.set(due);
  const cancellation::watch cut_short{unwanted, [&] { alarm.set(clock::now()); }};
  co_await woken.get_future();
}

}  // namespace eddy::http
