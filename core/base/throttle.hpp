#pragma once

#include "core/base/time.hpp"

namespace eddy {

/// Limits a recurring event, such as a warning, to once per `interval`. Not thread-safe.
class throttle {
 public:
  explicit throttle(duration interval) : interval_{interval} {}

  bool try_pass() {
    const auto now = clock::now();
    if (now < next_allowed_) return false;
    next_allowed_ = later(now, interval_);
    return true;
  }

 private:
  duration interval_;
  instant next_allowed_;
};

}  // namespace eddy
