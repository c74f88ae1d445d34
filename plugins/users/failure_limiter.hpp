#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/time.hpp"

namespace eddy::users {

/// Slows down guessing: ten failures at once, and then ten a minute. Any thread may use it.
///
/// It counts for each pair of an address and a client, so that failures elsewhere, or those of
/// another client behind the same proxy, lock nobody out.
class failure_limiter {
 public:
  /// Zero if the attempt may be answered, and otherwise how long its sender must wait. Then even
  /// one that did not fail is refused, or the refusals would still tell right from wrong.
  duration record(const std::string& ip, std::string_view client_id, bool failed);

 private:
  /// When each pair will have all its attempts back.
  using debts = std::unordered_map<std::string, instant>;

  std::mutex mutex_;
  /// Once `recent_` is full it replaces `older_`, which bounds the memory.
  debts recent_;
  debts older_;
};

}  // namespace eddy::users
