#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/base/time.hpp"
#include "core/message/exchange.hpp"

namespace eddy::guards {

/// Slows down guessing: ten failures at once, and then ten a minute. Any thread may use it.
///
/// It counts for each pair of an address and a user, so that failures elsewhere, or those of
/// another user behind the same proxy, lock nobody out.
class failure_limiter {
 public:
  /// Zero if the attempt may be answered, and otherwise how long its sender must wait. Then even
  /// one that did not fail is refused, or the refusals would still tell right from wrong.
  duration record(const std::string& ip, std::string_view user, bool failed);

 private:
  /// When each pair will have all its attempts back.
  using refill_times = std::unordered_map<std::string, instant>;

  /// After this nobody has to wait, so a success needs no lock.
  std::atomic<instant> limiting_until_{};
  std::mutex mutex_;
  /// Once `recent_` is full it replaces `older_`, which bounds the memory.
  refill_times recent_;
  refill_times older_;
};

/// `user` is a name that the server knows, or empty: a caller may have sent a password as one.
void log_failed_login(std::string_view pipeline, std::string_view route, std::string_view user,
                      std::string_view reason, const exchange& call);

}  // namespace eddy::guards
