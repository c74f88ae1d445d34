#pragma once

#include <functional>
#include <type_traits>

#include "app/admin/admin_error.hpp"
#include "core/base/usage_counter.hpp"
#include "net/loop/thread_pool.hpp"

namespace eddy::app {

/// A thread for one kind of admin work, so that the work delays neither a shard, nor the pools that
/// traffic uses, nor other kinds of calls. State that only its tasks touch needs no lock. Declare
/// it after that state, because its destructor waits for the tasks.
class admin_worker {
 public:
  explicit admin_worker(scheduler& home) : home_{home} {}

  /// Runs `work` after the earlier tasks. Throws a 429 if too many are waiting. Store the future in
  /// a variable before awaiting it.
  template <class Function>
  future<std::invoke_result_t<Function>> run(Function work) {
    constexpr std::size_t max_waiting = 32;
    usage_counter::reservation place{waiting_};
    if (!place.grow(1, max_waiting)) {
      throw admin_error{admin_error::busy, "too many calls of this kind are waiting"};
    }
    offload running{home_, &thread_, std::ref(work)};
    co_return co_await running;
  }

  /// Runs a task that nobody waits for. It must not throw.
  void post(std::function<void()> task) { thread_.post(std::move(task)); }

 private:
  scheduler& home_;
  usage_counter waiting_;
  net::thread_pool thread_{1};
};

}  // namespace eddy::app
