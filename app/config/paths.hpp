#pragma once

#include <string>
#include <vector>

namespace eddy::app {

/// The files that arguments stand for, each once. A folder gives its YAML files, `FOLDER/...` those
/// at any depth, and a pattern with `*`, `**` or `?` its matches. Anything else is kept as it is,
/// so that whoever opens it can say what is wrong.
std::vector<std::string> config_paths(const std::vector<std::string>& arguments);

}  // namespace eddy::app
