#pragma once

#include <string>
#include <vector>

#include "app/testing/test_case.hpp"
#include "core/message/message.hpp"

namespace eddy::app {

/// Checks `received` against the test's `output_batches`. Returns a message for each mismatch.
std::vector<std::string> unmet_conditions(const test_case& test, const std::string& test_file,
                                          const std::vector<batch>& received);

}  // namespace eddy::app
