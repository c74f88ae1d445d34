#pragma once

#include <string>
#include <vector>

#include "app/testing/target.hpp"
#include "app/testing/test_case.hpp"

namespace eddy::app {

/// Runs one test of `test_file`. Returns the failure messages, or none if the test passed.
///
/// Only processors run. They get fresh caches, and a data directory that is removed afterwards.
std::vector<std::string> run_test(const test_case& test, const std::string& test_file,
                                  config_cache& configs, duration timeout);

}  // namespace eddy::app
