#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// Other ways to interpret a request's path than `http_request::path`, since servers disagree on
/// what a path means. Each function takes a request target that has already been validated.
namespace eddy {

/// Stands for `%2F` in a decoded path. No valid path has this byte.
inline constexpr char encoded_slash = '\0';

/// Returns the decoded path with `encoded_slash` for each `%2F`, or nullopt if it has no `%2F`.
std::optional<std::string> path_with_encoded_slashes(std::string_view target);

/// Returns the paths that a server would see if it split at a decoded backslash, or dropped
/// `;parameters` after decoding. Empty for nearly all targets, where neither makes a difference.
std::vector<std::string> lenient_paths(std::string_view target);

}  // namespace eddy
