#pragma once

#include <chrono>
#include <cstdint>

/// The monotonic clock that deadlines use, and arithmetic on it that cannot overflow.
namespace eddy {

using clock = std::chrono::steady_clock;
using duration = std::chrono::nanoseconds;
using instant = clock::time_point;

inline constexpr instant never = instant::max();

/// Returns `start + span`, or `never` if the sum would overflow.
inline instant later(instant start, duration span) {
  return span >= never - start ? never : start + span;
}

inline instant from_now(duration span) { return later(clock::now(), span); }

/// Returns the wall-clock time, for timestamps that are stored. Unlike `clock`, it can jump.
inline std::int64_t unix_milliseconds() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::floor<std::chrono::milliseconds>(now).count();
}

}  // namespace eddy
