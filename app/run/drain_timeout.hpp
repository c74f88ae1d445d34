#pragma once

#include "app/config/settings.hpp"

namespace eddy::app {

/// Returns how long a stopping pipeline may take to finish the work in flight. This is
/// `shutdown_timeout` if set, and otherwise enough for the component with the longest `timeout`.
duration drain_timeout(const settings& config);

}  // namespace eddy::app
