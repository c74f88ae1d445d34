#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "core/base/error.hpp"
#include "core/base/time.hpp"

namespace eddy::database {

/// Whether a component's database can be reached. Safe from any thread.
class health {
 public:
  /// Returns why nothing is being sent, while the database is down.
  std::optional<error> failure() const {
    if (!down_) return std::nullopt;
    const std::lock_guard lock{mutex_};
    return cause_;
  }

  bool has_connected() const { return last_reply_.load() != instant{}; }
  duration since_last_reply() const { return clock::now() - last_reply_.load(); }

  /// Whether statements have been waiting for a while, and none has ended. An idle database is
  /// pinged more often than this.
  bool unresponsive() const { return has_connected() && since_last_reply() > max_silence; }

  /// Each returns whether that is a change.
  bool mark_up() {
    last_reply_ = clock::now();
    return down_ && down_.exchange(false);
  }
  bool mark_down(error cause) {
    cause.kind = fault::unavailable;
    const std::lock_guard lock{mutex_};
    cause_ = std::move(cause);
    return !down_.exchange(true);
  }

 private:
  static constexpr duration max_silence = std::chrono::seconds{5};

  std::atomic<bool> down_ = false;
  std::atomic<instant> last_reply_{};
  mutable std::mutex mutex_;
  error cause_;
};

}  // namespace eddy::database
