#pragma once

#include <string>
#include <vector>

#include "app/testing/test_case.hpp"
#include "core/config/load.hpp"

namespace eddy::app {

/// Returns the config that a test file tests: NAME.yaml for NAME_bento_test.yaml, and otherwise the
/// file itself.
std::string config_under_test(const std::string& path);

/// Returns the files that hold a config's tests: the config itself, and its `_bento_test` and
/// `_benthos_test` siblings.
std::vector<std::string> test_files_of(const std::string& config);

std::vector<test_case> read_tests(const std::string& path, config::diagnostics& problems);

/// Resolves a file name relative to the folder of `test_file`.
std::string resolve_test_path(const std::string& test_file, const std::string& name);

}  // namespace eddy::app
