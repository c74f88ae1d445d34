#pragma once

#include "app/config/settings.hpp"

namespace eddy::app {

/// Reports routes that cannot be reached, or that hide each other.
void check_routes(const settings& config, config::diagnostics& problems);

}  // namespace eddy::app
