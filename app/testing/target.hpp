#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "app/config/settings.hpp"
#include "core/config/load.hpp"

namespace eddy::app {

/// The processors that one test runs, with their own caches and policy.
struct test_target {
  std::vector<plugin::processor_plan> processors;
  plugin::resource_list<plugin::cache> caches;
  plugin::resource_list<plugin::rate_limit> rate_limits;
  std::string pipeline_name;
  pipeline_policy policy;
};

/// Reads the processors that a test targets, applying its mocks and environment. The config's
/// inputs and outputs are not read, and an unset variable is empty. Returns nullopt on errors.
std::optional<test_target> read_target(const test_case& test, const std::string& test_file,
                                       const config::load_options& options,
                                       const std::filesystem::path& data_dir,
                                       config::diagnostics& problems);

}  // namespace eddy::app
