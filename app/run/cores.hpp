#pragma once

#include <cstddef>

namespace eddy::app {

/// The cores that this process may run on, or fewer if its container has a CPU quota.
std::size_t usable_cores();

}  // namespace eddy::app
