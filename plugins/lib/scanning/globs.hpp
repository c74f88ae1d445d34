#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace eddy::scanning {

bool has_wildcards(std::string_view pattern);

/// Returns the paths that match the patterns, without duplicates, in pattern order and then by
/// name. `**` matches any depth of directories. A wildcard never returns a directory. A pattern
/// without wildcards is returned even if no such file exists. Throws if a directory cannot be
/// listed.
std::vector<std::string> expand_globs(std::span<const std::string> patterns);

}  // namespace eddy::scanning
