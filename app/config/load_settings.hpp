#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "app/config/settings.hpp"
#include "core/config/diagnostics.hpp"
#include "core/config/load.hpp"

namespace eddy::app {

/// Reads and checks a config file, and fills in the components that it leaves out.
///
/// Returns nothing if the config cannot be run. If that is due to an unset variable, and the check
/// of variables is skipped, no error is reported.
std::optional<settings> load_settings(const std::string& path, const config::load_options& options,
                                      const std::filesystem::path& data_dir,
                                      config::diagnostics& problems);

/// As `load_settings`, for parsed YAML. `default_name` is used if the config has no `name`.
std::optional<settings> read_settings(const config::node& root, const std::string& default_name,
                                      const std::filesystem::path& data_dir,
                                      config::diagnostics& problems);

}  // namespace eddy::app
