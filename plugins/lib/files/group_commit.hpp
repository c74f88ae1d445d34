#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "core/async/scheduler.hpp"
#include "net/loop/thread_pool.hpp"

namespace eddy::files {

/// Runs blocking writes in order, on a thread of its own. The jobs that arrive during one write
/// make up the next, and so share one sync.
template <class Job, class Result>
class group_commit {
 public:
  /// Returns a result for each job. It must not throw.
  using writer = std::function<std::vector<Result>(const std::vector<Job>&)>;

  group_commit(scheduler& home, writer write) : home_{&home}, write_{std::move(write)} {}

  future<Result> add(Job job) {
    jobs_.push_back(std::move(job));
    auto done = waiting_.emplace_back().get_future();
    if (!writing_) write_waiting();
    return done;
  }

  /// For other work that must not overlap a write.
  executor& thread() { return thread_; }

 private:
  detached write_waiting() {
    writing_ = true;
    while (!jobs_.empty()) {
      auto group = std::exchange(jobs_, {});
      const auto waiters = std::exchange(waiting_, {});
      auto results = co_await offload{*home_, &thread_, [&] { return write_(group); }};
      group.clear();
      for (std::size_t i = 0; i < waiters.size(); ++i) waiters[i].set(std::move(results[i]));
    }
    writing_ = false;
  }

  scheduler* home_;
  writer write_;
  std::vector<Job> jobs_;
  std::vector<promise<Result>> waiting_;
  bool writing_ = false;
  net::thread_pool thread_{1};
};

}  // namespace eddy::files
