#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// Servers disagree on what a path means. These are the readings other than `http_request::path`,
/// each of a request target that has been accepted.
namespace eddy {

/// Stands for `%2F` in a decoded path. No accepted path has this byte.
inline constexpr char encoded_slash = '\0';

/// The decoded path with `encoded_slash` for each `%2F`. Nothing if it has none.
std::optional<std::string> path_with_encoded_slashes(std::string_view target);

/// The paths that a server sees if it splits at a decoded backslash, or drops `;parameters` after
/// decoding. Empty for nearly all targets, where those are the usual path.
std::vector<std::string> lenient_paths(std::string_view target);

}  // namespace eddy
