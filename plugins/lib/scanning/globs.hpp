#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace eddy::scanning {

bool has_wildcards(std::string_view pattern);

/// The paths that the patterns name, each once, in the patterns' order and then by name. `**`
/// stands for any depth of directories. Wildcards match no directory as a file, and a path without
/// any is given whether or not it exists. Throws if a directory cannot be listed.
std::vector<std::string> expand_globs(std::span<const std::string> patterns);

}  // namespace eddy::scanning
