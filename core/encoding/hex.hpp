#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace eddy {

/// Encodes with lower-case digits.
std::string hex_encode(std::string_view bytes);

/// Accepts digits of either case. Returns nothing for invalid text.
std::optional<std::string> hex_decode(std::string_view text);

}  // namespace eddy
