#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace eddy {

/// Escapes all but letters, digits, `-._~` and the characters in `keep`.
std::string percent_encode(std::string_view text, std::string_view keep = {});

/// Decodes `%` escapes. Returns nothing if an escape is malformed.
std::optional<std::string> percent_decode(std::string_view text);

/// As `percent_decode`, reading `+` as a space.
std::optional<std::string> query_decode(std::string_view text);

}  // namespace eddy
