#pragma once

#include "app/config/settings.hpp"

namespace eddy::app {

/// How long accepted work may take once the pipeline stops: its `shutdown_timeout`, or else long
/// enough for the component with the longest `timeout`.
duration drain_timeout(const settings& config);

}  // namespace eddy::app
