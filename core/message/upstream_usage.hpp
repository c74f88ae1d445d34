#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

#include "core/base/time.hpp"

namespace eddy {

/// Sums up the HTTP calls that were made for one request, for the access log. Safe from any thread.
class upstream_usage {
 public:
  struct totals {
    /// The server of the last attempt: HOST:PORT, or `unix:PATH`. Empty if there was none.
    std::string server;
    std::uint32_t attempts = 0;
    /// How long the attempts waited for their responses' heads, until now if they still wait.
    duration time{};
  };

  void begin_attempt(std::string_view server) {
    const std::lock_guard lock{mutex_};
    totals_.server = server;
    ++totals_.attempts;
    ++waiting_;
    totals_.time -= clock::now().time_since_epoch();
  }

  void end_attempt() {
    const std::lock_guard lock{mutex_};
    --waiting_;
    totals_.time += clock::now().time_since_epoch();
  }

  totals read() const {
    const std::lock_guard lock{mutex_};
    auto so_far = totals_;
    if (waiting_ != 0) so_far.time += waiting_ * clock::now().time_since_epoch();
    return so_far;
  }

 private:
  mutable std::mutex mutex_;
  /// Its `time` is the sum of the attempts' ends, less the sum of their starts.
  totals totals_;
  int waiting_ = 0;
};

}  // namespace eddy
