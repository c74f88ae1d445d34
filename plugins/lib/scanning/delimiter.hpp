#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace eddy::scanning {

/// Returns the record delimiter of the codec `lines`, `delim:X` or `all-bytes`, whose delimiter is
/// empty. Returns nothing for any other codec.
std::optional<std::string> delimiter_of(std::string_view codec);

}  // namespace eddy::scanning
