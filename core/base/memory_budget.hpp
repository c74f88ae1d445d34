#pragma once

#include <algorithm>

#include "core/base/limits.hpp"
#include "core/base/usage_counter.hpp"

namespace eddy {

/// The bytes in memory. The two are counted apart, so that a message's own document cannot keep out
/// the bodies that it needs on its way.
struct memory_budget {
  /// Up to `limits.max_buffered_bytes`.
  usage_counter bodies;
  /// Parsed documents and what mappings build, up to `max_value_memory`.
  usage_counter values;

  std::size_t used() const { return bodies.used() + values.used(); }
};

/// The three are equal by default, and raising any of them makes room.
inline std::size_t max_value_memory(const limits& bounds) {
  return std::max(
      {bounds.max_buffered_bytes, 16 * bounds.max_body_bytes, 4 * bounds.max_value_bytes});
}

}  // namespace eddy
