#pragma once

#include <functional>
#include <memory>

#include "core/async/scheduler.hpp"

namespace eddy::net {

/// Threads that start with the first task. Destruction waits for the tasks already posted.
class thread_pool final : public executor {
 public:
  explicit thread_pool(unsigned threads);
  ~thread_pool() override;

  void post(std::function<void()> task) override;

  /// Waits for the tasks already posted, and runs no more.
  void join();

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace eddy::net
