#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/config/settings.hpp"
#include "app/options.hpp"

/// Reads the configs of `eddy serve`: the settings of the process, and those of each pipeline.
namespace eddy::app {

struct process_settings {
  /// Only the process-wide sections are used. It runs no components.
  settings config;
  /// The `http` section as YAML. It replaces that of each pipeline.
  config::node http;
  std::filesystem::path data_dir;
};

/// Builds the settings from `address` and the `-s` flags. Returns nothing if they have errors.
std::optional<process_settings> read_process_settings(const std::string& address,
                                                      const run_options& options,
                                                      config::diagnostics& problems);

struct hosted_config {
  /// Empty if the config cannot be run.
  std::optional<settings> config;
  /// Errors and warnings, a line each.
  std::string problems;
  /// The same, with their secrets hidden.
  std::vector<config::diagnostic> diagnostics;
  /// The values of the environment variables that it uses. Any of them may be a secret.
  std::vector<std::string> variable_values;
};

/// Reads and checks a pipeline's config. Blocks while it reads the files that the config names.
hosted_config read_hosted(const std::string& name, std::string_view text,
                          const process_settings& process);

/// Returns a config's `realtime`, even if the config has other errors. Returns nothing if that
/// field cannot be read.
std::optional<bool> realtime_flag(std::string_view text);

}  // namespace eddy::app
