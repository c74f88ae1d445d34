#pragma once

#include "app/options.hpp"

namespace eddy::app {

/// Runs a config until its input ends or a stop signal arrives, and reloads it on SIGHUP. Returns
/// the exit status, or exits the process directly if work had to be abandoned.
int run(const run_options& options);

}  // namespace eddy::app
