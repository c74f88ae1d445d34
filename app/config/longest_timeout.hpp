#pragma once

#include "app/config/settings.hpp"

namespace eddy::app {

/// Returns the longest `timeout` of any route or component. `config` was read from `root`.
duration longest_timeout_of(const settings& config, const config::node& root);

}  // namespace eddy::app
