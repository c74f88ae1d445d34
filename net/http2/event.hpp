#pragma once

#include <optional>
#include <utility>

#include "core/async/future.hpp"
#include "net/loop/timer.hpp"

namespace eddy::net::http2 {

/// Lets one coroutine wait until something happens on a stream, or a deadline passes.
class event {
 public:
  explicit event(scheduler& loop) : timeout_{loop, [this] { resume(false); }} {}

  /// Completes with false if the deadline came first.
  future<bool> wait(instant deadline = never) {
    timeout_.set(deadline);
    return waiter_.emplace().get_future();
  }

  void signal() { resume(true); }

 private:
  void resume(bool happened) {
    if (!waiter_) return;
    timeout_.cancel();
    std::exchange(waiter_, std::nullopt)->set(happened);
  }

  std::optional<promise<bool>> waiter_;
  timer timeout_;
};

}  // namespace eddy::net::http2
