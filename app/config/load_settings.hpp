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
/// Gives nothing if it cannot be run. That is without an error when the check of variables is
/// skipped and one is unset.
std::optional<settings> load_settings(const std::string& path, const config::load_options& options,
                                      const std::filesystem::path& data_dir,
                                      config::diagnostics& problems);

/// The same for a tree. `default_name` is for a config without a `name`.
std::optional<settings> read_settings(const config::node& root, const std::string& default_name,
                                      const std::filesystem::path& data_dir,
                                      config::diagnostics& problems);

}  // namespace eddy::app
