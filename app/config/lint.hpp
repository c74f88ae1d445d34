#pragma once

#include <string>

#include "app/options.hpp"
#include "core/config/diagnostics.hpp"

/// The checks of `eddy lint`. A config is often linted on another machine than the one that runs
/// it, so a missing file is only a warning here.
namespace eddy::app {

/// Returns the errors that would keep a config from starting, and warnings of likely mistakes.
config::diagnostics lint_pipeline(const std::string& path, const run_options& options);

/// Reports problems in the targets and mocks of a file's tests, if it has any.
void lint_tests(const std::string& path, const run_options& options, config::diagnostics& problems);

}  // namespace eddy::app
