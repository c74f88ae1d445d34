#pragma once

#include <cstddef>
#include <optional>

#include "core/observe/recording.hpp"

namespace eddy::app {

struct failure_origin {
  /// A position in the recording's steps. Zero if the input itself is to blame.
  std::size_t step = 0;
  error cause;
};

/// Finds the step in which an exchange's failure began. Returns nothing if the exchange did not
/// fail, even if a step did.
std::optional<failure_origin> find_failure_origin(const observe::recording& source);

/// Returns the position of the innermost step that raised this error, or zero.
std::size_t step_that_raised(const observe::recording& source, const error* raised);

}  // namespace eddy::app
