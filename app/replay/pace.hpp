#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "core/base/time.hpp"

namespace eddy::app {

/// Says when each request of a replay is due.
class pace {
 public:
  /// `rate` is in requests a second, and `speed` a multiple of the recorded pace. Zero is no limit.
  pace(double rate, double speed) : rate_{rate}, speed_{speed} {}

  bool is_set() const { return rate_ != 0 || speed_ != 0; }

  /// Call it once for each request, in order. `recorded` is in milliseconds since 1970.
  instant due(std::int64_t recorded, instant now) {
    if (!first_) {
      first_ = recorded;
      start_ = next_ = now;
    }
    auto due = start_;
    if (speed_ != 0)
      due = later(start_, seconds(static_cast<double>(recorded - *first_) / 1000 / speed_));
    if (rate_ != 0) {
      // Making up for a long stall would be a burst above the rate.
      due = std::max({due, next_, now - std::chrono::milliseconds{20}});
      next_ = later(due, seconds(1 / rate_));
    }
    return due;
  }

 private:
  static duration seconds(double count) {
    constexpr double century = 3.2e9;
    return std::chrono::duration_cast<duration>(
        std::chrono::duration<double>{std::clamp(count, 0.0, century)});
  }

  double rate_;
  double speed_;
  std::optional<std::int64_t> first_;
  instant start_;
  instant next_;
};

}  // namespace eddy::app
