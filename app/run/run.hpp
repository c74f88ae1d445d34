#pragma once

#include "app/options.hpp"

namespace eddy::app {

/// Runs a config until its input ends or a signal comes, reloading it on SIGHUP.
/// Returns the exit status, or ends the process itself if work had to be abandoned.
int run(const run_options& options);

}  // namespace eddy::app
