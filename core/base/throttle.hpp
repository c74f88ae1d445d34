#pragma once

#include "core/base/time.hpp"

namespace eddy {

/// Limits a recurring event, such as a warning, to once per `gap`. Not thread-safe.
class throttle {
 public:
  explicit throttle(duration gap) : gap_{gap} {}

  bool try_pass() {
    const auto now = clock::now();
    if (now < closed_until_) return false;
    closed_until_ = later(now, gap_);
    return true;
  }

 private:
  duration gap_;
  instant closed_until_;
};

}  // namespace eddy
