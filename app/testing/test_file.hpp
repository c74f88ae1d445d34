#pragma once

#include <string>
#include <vector>

#include "app/testing/test_case.hpp"
#include "core/config/load.hpp"

namespace eddy::app {

/// The config that the tests in this file are about: NAME.yaml for NAME_bento_test.yaml, and
/// otherwise the file itself.
std::string config_under_test(const std::string& path);

/// Those files that hold tests of a config: itself, and its siblings.
std::vector<std::string> test_files_of(const std::string& config);

std::vector<test_case> read_tests(const std::string& path, config::diagnostics& problems);

/// A file that a test names, relative to the file that holds the test.
std::string beside(const std::string& test_file, const std::string& name);

}  // namespace eddy::app
