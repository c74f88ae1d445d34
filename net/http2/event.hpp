#pragma once

#include <coroutine>
#include <optional>
#include <utility>

#include "net/loop/timer.hpp"

namespace eddy::net::http2 {

/// Lets one coroutine wait until something happens on a stream, or a deadline passes.
class event {
 public:
  struct [[nodiscard]] awaiter {
    event* awaited;

    bool await_ready() const { return false; }
    void await_suspend(std::coroutine_handle<> waiter) const { awaited->waiter_ = waiter; }
    bool await_resume() const { return awaited->happened_; }
  };

  explicit event(scheduler& loop) : loop_{loop} {}

  /// Await it at once. It gives false if the deadline came first.
  awaiter wait(instant deadline = never) {
    if (deadline == never) return {this};
    if (!timeout_) timeout_.emplace(loop_, [this] { resume(false); });
    timeout_->set(deadline);
    return {this};
  }

  void signal() { resume(true); }

 private:
  void resume(bool happened) {
    if (!waiter_) return;
    if (timeout_) timeout_->cancel();
    happened_ = happened;
    std::exchange(waiter_, nullptr).resume();
  }

  scheduler& loop_;
  std::coroutine_handle<> waiter_;
  bool happened_ = false;
  /// Most events are never awaited with a deadline.
  std::optional<timer> timeout_;
};

}  // namespace eddy::net::http2
