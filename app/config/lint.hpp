#pragma once

#include <string>

#include "app/options.hpp"
#include "core/config/diagnostics.hpp"

/// A config is often checked far from where it runs, so here a file that it names and that is
/// missing is only a warning.
namespace eddy::app {

/// All that would keep a config from starting, and what looks like a mistake.
config::diagnostics lint_pipeline(const std::string& path, const run_options& options);

/// Adds what is wrong with the targets and the mocks of the tests in a file, if it has any.
void lint_tests(const std::string& path, const run_options& options, config::diagnostics& problems);

}  // namespace eddy::app
