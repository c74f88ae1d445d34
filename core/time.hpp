#pragma once

#include <chrono>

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

}  // namespace eddy
