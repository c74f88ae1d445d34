#pragma once

#include <filesystem>
#include <map>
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

/// Parses each config once for each environment. A config may hold its tests, and parsing it for
/// each of them would take quadratic time.
class config_cache {
 public:
  /// `options` must outlive this.
  explicit config_cache(const config::load_options& options) : options_{options} {}

  /// Returns the config without its tests. An unset variable is empty.
  std::optional<config::node> load(const std::string& file, const named_values& environment,
                                   config::diagnostics& problems);

 private:
  struct parsed {
    std::optional<config::node> root;
    config::diagnostics problems;
  };

  const config::load_options& options_;
  std::map<std::pair<std::string, named_values>, parsed> configs_;
};

/// Reads the processors that a test targets, applying its mocks and environment. The config's
/// inputs and outputs are not read. Returns nullopt on errors.
std::optional<test_target> read_target(const test_case& test, const std::string& test_file,
                                       config_cache& configs, const std::filesystem::path& data_dir,
                                       config::diagnostics& problems);

}  // namespace eddy::app
