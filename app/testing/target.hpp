#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "app/config/settings.hpp"
#include "core/config/load.hpp"

namespace eddy::app {

/// What one test runs, with state of its own.
struct test_target {
  std::vector<plugin::processor_plan> processors;
  plugin::resource_list<plugin::cache> caches;
  std::string pipeline_name;
  pipeline_policy policy;
};

/// Reads the processors that a test in `test_file` aims at, with its mocks and its environment.
/// Nothing else in their config is read, and a variable that is not set is empty.
std::optional<test_target> read_target(const test_case& test, const std::string& test_file,
                                       const config::load_options& options,
                                       const std::filesystem::path& data_dir,
                                       config::diagnostics& problems);

}  // namespace eddy::app
