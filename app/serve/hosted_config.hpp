#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/config/settings.hpp"
#include "app/options.hpp"

/// Which settings belong to `eddy serve`, and which to each of its pipelines.
namespace eddy::app {

struct process_settings {
  /// It has no components of its own.
  settings config;
  /// Its `http`, as written.
  config::node http;
  std::filesystem::path data_dir;
};

/// From `address` and the `-s` flags.
std::optional<process_settings> read_process_settings(const std::string& address,
                                                      const run_options& options,
                                                      config::diagnostics& problems);

struct hosted_config {
  /// Nothing if it cannot be run.
  std::optional<settings> config;
  /// Errors and warnings, a line each.
  std::string problems;
  /// What its variables stood for, any of which may be a secret.
  std::vector<std::string> variable_values;
};

/// Reads and checks a pipeline's config. It blocks, to read the files that this names.
hosted_config read_hosted(const std::string& name, std::string_view text,
                          const process_settings& process);

/// A config's `realtime`, whatever else is wrong with it. Nothing if even that cannot be read.
std::optional<bool> realtime_flag(std::string_view text);

}  // namespace eddy::app
