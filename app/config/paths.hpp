#pragma once

#include <string>
#include <vector>

namespace eddy::app {

/// Expands command-line arguments to config files, without duplicates.
///
/// A folder gives its YAML files, and `FOLDER/...` gives those at any depth. A pattern with `*`,
/// `**` or `?` gives its matches. Any other argument is kept, so that opening it reports the error.
std::vector<std::string> config_paths(const std::vector<std::string>& arguments);

}  // namespace eddy::app
