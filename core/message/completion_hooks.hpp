#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "core/async/future.hpp"
#include "core/async/scheduler.hpp"

namespace eddy {

/// Work that has to wait for an exchange's outcome, such as confirming a `dedupe` key.
class completion_hooks {
 public:
  /// Runs on the shard `loop`, before the input or the caller learns the outcome.
  using hook = std::function<future<void>(bool delivered, scheduler& loop)>;

  /// Returns false, and drops the hook, if the hooks have run already.
  ///
  /// Hooks never run for a mirror's copy, or for a request whose caller left or timed out. They are
  /// then destroyed with the exchange.
  bool add(hook next);

  /// Starts all the hooks, and waits for them.
  future<void> run(bool delivered, scheduler& loop);

  /// Keeps `resource` alive until the exchange ends, which may be on any thread.
  void keep_alive(std::shared_ptr<const void> resource);

 private:
  std::mutex mutex_;
  bool has_run_ = false;
  std::vector<hook> hooks_;
  std::vector<std::shared_ptr<const void>> resources_;
};

}  // namespace eddy
