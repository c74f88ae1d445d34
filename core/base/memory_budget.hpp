#pragma once

#include <algorithm>

#include "core/base/limits.hpp"
#include "core/base/usage_counter.hpp"

namespace eddy {

/// Counts the bytes held in memory. Bodies and values are counted separately, so that a message's
/// own parsed document cannot crowd out the bodies that the message needs later in the pipeline.
struct memory_budget {
  /// Buffered bodies, up to `limits.max_buffered_bytes`.
  usage_counter bodies;
  /// Parsed documents and what mappings build, up to `max_value_memory`.
  usage_counter values;

  std::size_t used() const { return bodies.used() + values.used(); }
};

/// Returns the limit on `memory_budget::values`. The three terms are equal by default, so raising
/// any of the settings raises the limit.
inline std::size_t max_value_memory(const limits& bounds) {
  return std::max(
      {bounds.max_buffered_bytes, 16 * bounds.max_body_bytes, 4 * bounds.max_value_bytes});
}

}  // namespace eddy
