#pragma once

#include <coroutine>
#include <exception>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

#include "core/async/future.hpp"
#include "core/base/time.hpp"

namespace eddy {

/// Runs tasks. An event loop and a thread pool are both executors.
class executor {
 public:
  executor() = default;
  executor(const executor&) = delete;
  executor& operator=(const executor&) = delete;
  virtual ~executor() = default;

  /// Safe from any thread.
  virtual void post(std::function<void()> task) = 0;
};

/// A shard's event loop, as a plugin sees it. Nothing that runs here may block.
class scheduler : public executor {
 public:
  /// Runs `task` on this loop after `delay`, unless the loop has stopped by then.
  virtual void after(duration delay, std::function<void()> task) = 0;

  /// Threads for long computations, shared by all shards.
  virtual executor& workers() = 0;

  /// Threads for calls that block, such as syncing a file, shared by all shards.
  virtual executor& blocking_pool() = 0;
};

inline future<void> sleep(scheduler& loop, duration delay) {
  const promise<void> woken;
  loop.after(delay, [woken] { woken.set(); });
  return woken.get_future();
}

/// Awaits a function's result, computed on another thread while the shard serves other requests.
///
/// The function should capture by reference. g++ 12 mishandles owning temporaries in a `co_await`
/// expression, and the waiting coroutine's variables outlive the call anyway.
template <class Function>
class [[nodiscard]] offload {
 public:
  using value_type = std::invoke_result_t<Function>;

  /// Runs `function` on `pool`, then resumes on `home`. If `pool` is null, it runs inline.
  offload(scheduler& home, executor* pool, Function function)
      : home_{&home}, pool_{pool}, function_{std::move(function)} {}

  bool await_ready() const { return pool_ == nullptr; }

  void await_suspend(std::coroutine_handle<> waiter) {
    pool_->post([this, waiter] {
      try {
        if constexpr (std::is_void_v<value_type>) {
          function_();
        } else {
          result_.emplace(function_());
        }
      } catch (...) {
        thrown_ = std::current_exception();
      }
      home_->post(waiter);
    });
  }

  value_type await_resume() {
    if (pool_ == nullptr) return function_();
    if (thrown_) std::rethrow_exception(thrown_);
    if constexpr (!std::is_void_v<value_type>) return std::move(*result_);
  }

 private:
  scheduler* home_;
  executor* pool_;
  Function function_;
  std::optional<std::conditional_t<std::is_void_v<value_type>, std::monostate, value_type>> result_;
  std::exception_ptr thrown_;
};

/// Runs `function` inline on the shard, or on a worker thread if it is `heavy`.
template <class Function>
offload<Function> compute(scheduler& loop, bool heavy, Function function) {
  return {loop, heavy ? &loop.workers() : nullptr, std::move(function)};
}

}  // namespace eddy
