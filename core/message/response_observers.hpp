#pragma once

#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include "core/http/http_response.hpp"

namespace eddy {

/// Those who want to see the response that a pipeline gives its caller.
class response_observers {
 public:
  /// Runs on the caller's shard, before the response is sent. It may wrap a streamed body. If the
  /// pipeline sets no response, it is destroyed with the exchange, on any thread.
  using observer = std::function<void(http_response& sent)>;

  void add(observer next) {
    const std::lock_guard lock{mutex_};
    observers_.push_back(std::move(next));
  }

  void notify(http_response& sent) {
    std::unique_lock lock{mutex_};
    const auto due = std::exchange(observers_, {});
    lock.unlock();
    for (const auto& next : due) next(sent);
  }

 private:
  std::mutex mutex_;
  std::vector<observer> observers_;
};

}  // namespace eddy
