#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/base/lazy.hpp"
#include "core/base/time.hpp"
#include "core/message/exchange.hpp"

namespace eddy::guards {

/// Rate-limits failed logins, to slow down guessing. It allows a burst of ten failures, and then
/// ten a minute. Safe from any thread.
///
/// Each pair of address and user has its own token bucket. Failures from another address, or of
/// another user behind the same proxy, therefore lock nobody out.
class failure_limiter {
 public:
  /// Records a login attempt. Returns zero if it may proceed, or else how long the sender must
  /// wait. While a sender is limited, a correct login is rejected too. Otherwise the responses
  /// would still reveal which guess was right.
  duration record(const std::string& ip, std::string_view user, bool failed);

 private:
  /// When each bucket will be full again.
  using refill_times = std::unordered_map<std::string, instant>;

  struct buckets {
    std::mutex mutex;
    /// When `recent` is full it replaces `older`, which bounds memory use.
    refill_times recent;
    refill_times older;
  };

  /// No sender is limited after this time, so a later success need not take the lock.
  std::atomic<instant> limiting_until_{};
  /// Made at the first failure, since every route has a limiter.
  lazy<buckets> buckets_;
};

/// Logs a failed login. `user` must be a known name or empty, because a caller may have typed a
/// password as the name.
void log_failed_login(std::string_view pipeline, std::string_view route, std::string_view user,
                      std::string_view reason, const exchange& call);

}  // namespace eddy::guards
