#pragma once

#include <cstddef>

namespace eddy::app {

/// Returns the number of cores that this process may run on, capped by its container's CPU quota.
std::size_t usable_cores();

}  // namespace eddy::app
