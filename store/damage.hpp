#pragma once

#include <stdexcept>

namespace eddy::store {

/// Thrown when a database's files do not hold what was written to them.
struct damage : std::runtime_error {
  using runtime_error::runtime_error;
};

/// Returns true for a `damage`, and for SQLite's own reports of a corrupt file.
bool is_damage(const std::exception& thrown);

}  // namespace eddy::store
