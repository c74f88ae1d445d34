#pragma once

#include <algorithm>

#include "core/base/fair_budget.hpp"
#include "core/base/limits.hpp"

namespace eddy {

/// Counts the bytes held in memory. Bodies and values are counted separately, so that a message's
/// own parsed document cannot crowd out the bodies that the message needs later in the pipeline.
struct memory_budget {
  /// Buffered bodies, up to `limits.max_buffered_bytes`.
  fair_budget bodies;
  /// Parsed documents and what mappings build, up to `max_value_memory`.
  fair_budget values;

  std::size_t used() const { return bodies.used() + values.used(); }
};

/// Returns the size of either memory budget, given its limit.
inline budget_size memory_size(std::size_t limit) {
  return {.limit = limit, .reserve = limit / 4, .small = std::size_t{16} << 10U};
}

/// Returns the limit on `memory_budget::values`. The three terms are equal by default, so raising
/// any of the settings raises the limit.
inline std::size_t max_value_memory(const limits& bounds) {
  return std::max(
      {bounds.max_buffered_bytes, 16 * bounds.max_body_bytes, 4 * bounds.max_value_bytes});
}

}  // namespace eddy
