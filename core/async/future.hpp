#pragma once

#include <coroutine>
#include <cstddef>
#include <exception>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

#include "core/base/recycled.hpp"

namespace eddy {

namespace detail {

/// The state that a future shares with the coroutine or promises that complete it. All of them are
/// on one thread, so the reference count is not atomic.
template <class T>
struct future_state : recycled {
  std::optional<std::conditional_t<std::is_void_v<T>, std::monostate, T>> content;
  std::exception_ptr thrown;
  std::coroutine_handle<> waiter;
  /// The coroutine whose frame contains this state. Null for the state of a `promise`.
  std::coroutine_handle<> frame;
  unsigned owners = 1;

  future_state* retain() {
    ++owners;
    return this;
  }

  void release() {
    if (--owners == 0) destroy();
  }

  // If this is inlined, g++ 12 warns about paths that the reference count rules out.
  [[gnu::noinline]] void destroy() {
    if (frame) return frame.destroy();
    delete this;
  }

  void wake() {
    if (waiter) std::exchange(waiter, nullptr).resume();
  }
};

template <class T>
struct coroutine_result : future_state<T> {
  void return_value(const T& content) { this->content.emplace(content); }
  void return_value(T&& content) { this->content.emplace(std::move(content)); }
};

template <>
struct coroutine_result<void> : future_state<void> {
  void return_void() { content.emplace(); }
};

}  // namespace detail

/// The result of work already in flight on this shard. Await it at most once.
///
/// A coroutine that returns a future starts at once, and runs to its end even if nobody waits. Its
/// parameters live until it has ended and its future has been taken or dropped.
template <class T>
class [[nodiscard]] future {
 public:
  struct promise_type : detail::coroutine_result<T> {
    struct final_awaiter {
      promise_type* self;

      // If the future has been dropped, the coroutine does not suspend, which frees its frame.
      bool await_ready() const noexcept { return --self->owners == 0; }
      void await_suspend(std::coroutine_handle<>) const noexcept { self->wake(); }
      void await_resume() const noexcept {}
    };

    future get_return_object() {
      this->frame = std::coroutine_handle<promise_type>::from_promise(*this);
      return future{this->retain()};
    }
    std::suspend_never initial_suspend() noexcept { return {}; }
    final_awaiter final_suspend() noexcept { return {this}; }
    void unhandled_exception() { this->thrown = std::current_exception(); }
  };

  explicit future(detail::future_state<T>* retained) : state_{retained} {}
  future(future&& other) noexcept : state_{std::exchange(other.state_, nullptr)} {}
  future& operator=(future&& other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  ~future() {
    if (state_ != nullptr) state_->release();
  }

  /// Holds a pointer, since g++ 12 would copy a future that was its own awaiter.
  struct awaiter {
    future* awaited;

    bool await_ready() const { return awaited->ready(); }
    void await_suspend(std::coroutine_handle<> waiter) const { awaited->state_->waiter = waiter; }
    T await_resume() const { return awaited->take(); }
  };
  awaiter operator co_await() { return {this}; }

  bool ready() const { return state_->content || state_->thrown; }

  /// Returns the result, or rethrows the coroutine's exception. Requires `ready()`.
  T take() {
    const future taken{std::move(*this)};
    if (taken.state_->thrown) std::rethrow_exception(taken.state_->thrown);
    if constexpr (!std::is_void_v<T>) return std::move(*taken.state_->content);
  }

 private:
  detail::future_state<T>* state_;
};

/// Completes a future from a callback. The waiter resumes inside `set`. All copies of a promise
/// must stay on one shard.
template <class T>
class promise {
 public:
  promise() = default;
  promise(const promise& other) : state_{other.state_->retain()} {}
  promise& operator=(promise other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  ~promise() { state_->release(); }

  future<T> get_future() const { return future<T>{state_->retain()}; }

  template <class... Content>
  void set(Content&&... content) const {
    state_->content.emplace(std::forward<Content>(content)...);
    // Last, since the waiter may destroy whatever holds this promise.
    state_->wake();
  }

 private:
  detail::future_state<T>* state_ = new detail::future_state<T>;
};

/// Returns a future that is already complete. This is cheaper than a coroutine that never suspends.
template <class T>
future<T> ready_future(std::type_identity_t<T>&& content) {
  auto* const state = new detail::future_state<T>;
  future<T> done{state};
  state->content.emplace(std::move(content));
  return done;
}

/// The return type of a fire-and-forget coroutine. An exception that escapes it ends the process.
struct detached {
  struct promise_type : recycled {
    detached get_return_object() { return {}; }
    std::suspend_never initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
};

}  // namespace eddy
