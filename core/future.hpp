#pragma once

#include <coroutine>
#include <exception>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

namespace eddy {

namespace detail {

template <class T>
struct future_state {
  std::optional<std::conditional_t<std::is_void_v<T>, std::monostate, T>> content;
  std::exception_ptr thrown;
  std::coroutine_handle<> waiter;

  void wake() {
    if (waiter) std::exchange(waiter, nullptr).resume();
  }
};

template <class T>
struct coroutine_result {
  std::shared_ptr<future_state<T>> state = std::make_shared<future_state<T>>();
  void return_value(T content) { state->content.emplace(std::move(content)); }
};

template <>
struct coroutine_result<void> {
  std::shared_ptr<future_state<void>> state = std::make_shared<future_state<void>>();
  void return_void() const { state->content.emplace(); }
};

}  // namespace detail

/// The result of work already under way on this shard, to be awaited at most once.
///
/// A coroutine that returns one starts at once, and runs to its end even if nobody waits.
template <class T>
class [[nodiscard]] future {
 public:
  struct promise_type : detail::coroutine_result<T> {
    future get_return_object() { return future{this->state}; }
    std::suspend_never initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept {
      this->state->wake();
      return {};
    }
    void unhandled_exception() { this->state->thrown = std::current_exception(); }
  };

  explicit future(std::shared_ptr<detail::future_state<T>> state) : state_{std::move(state)} {}

  bool await_ready() const { return state_->content || state_->thrown; }
  void await_suspend(std::coroutine_handle<> waiter) { state_->waiter = waiter; }
  T await_resume() {
    if (state_->thrown) std::rethrow_exception(state_->thrown);
    if constexpr (!std::is_void_v<T>) return std::move(*state_->content);
  }

 private:
  std::shared_ptr<detail::future_state<T>> state_;
};

/// Completes a future from a callback, on the same shard. The waiter resumes inside `set`.
template <class T>
class promise {
 public:
  future<T> get_future() const { return future<T>{state_}; }

  template <class... Content>
  void set(Content&&... content) const {
    // The waiter may destroy whatever holds this promise.
    const auto state = state_;
    state->content.emplace(std::forward<Content>(content)...);
    state->wake();
  }

 private:
  std::shared_ptr<detail::future_state<T>> state_ = std::make_shared<detail::future_state<T>>();
};

/// A coroutine with no result. It must catch what it may throw.
struct detached {
  struct promise_type {
    detached get_return_object() { return {}; }
    std::suspend_never initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
};

}  // namespace eddy
