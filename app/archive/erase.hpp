#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "app/archive/selection.hpp"

namespace eddy::app {

struct erasure {
  std::size_t erased = 0;
  /// Blocks that were never acknowledged and cannot be searched. They are cut off.
  problem_list unfinished;
  /// Both kinds are kept as they are, and may hold what was to be erased.
  problem_list unreadable;
  problem_list unchecked;
};

/// Rewrites the segments that have a record which `chosen` matches. eddy may be writing to the
/// folders meanwhile. Throws std::runtime_error on failure, and leaves each segment whole.
erasure erase_records(const std::vector<std::string>& folders, const filter& chosen);

}  // namespace eddy::app
