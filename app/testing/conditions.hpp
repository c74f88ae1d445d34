#pragma once

#include <string>
#include <vector>

#include "app/testing/test_case.hpp"
#include "core/message/message.hpp"

namespace eddy::app {

/// Each way in which `received` falls short of the `output_batches` of a test in `test_file`.
std::vector<std::string> unmet_conditions(const test_case& test, const std::string& test_file,
                                          const std::vector<batch>& received);

}  // namespace eddy::app
