#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace eddy::scanning {

/// What separates records under the codec `lines`, `delim:X` or `all-bytes`, for which it is empty.
std::optional<std::string> delimiter_of(std::string_view codec);

}  // namespace eddy::scanning
