#pragma once

#include <chrono>
#include <cstdint>

namespace eddy {

using clock = std::chrono::steady_clock;
using duration = std::chrono::nanoseconds;
using instant = clock::time_point;

inline constexpr instant never = instant::max();

/// `span` after `start`, or `never` when that is past the clock's range.
inline instant later(instant start, duration span) {
  return span >= never - start ? never : start + span;
}

inline instant from_now(duration span) { return later(clock::now(), span); }

/// The time of day, for what is stored. Unlike `clock`, it can jump.
inline std::int64_t unix_milliseconds() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::floor<std::chrono::milliseconds>(now).count();
}

}  // namespace eddy
