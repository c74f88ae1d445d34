#pragma once

#include <cstdint>

#include "core/value/value.hpp"

namespace eddy::app {

/// Converts milliseconds since 1970, which must not be negative.
inline timestamp timestamp_of(std::int64_t unix_ms) {
  return {unix_ms / 1000, static_cast<std::uint32_t>(unix_ms % 1000) * 1'000'000};
}

}  // namespace eddy::app
