#pragma once

#include <chrono>

namespace eddy {

using clock = std::chrono::steady_clock;
using duration = std::chrono::nanoseconds;
using instant = clock::time_point;

inline constexpr instant never = instant::max();

/// `span` from now, or `never` when that is past the clock's range.
inline instant from_now(duration span) {
  const auto now = clock::now();
  return span >= never - now ? never : now + span;
}

}  // namespace eddy
