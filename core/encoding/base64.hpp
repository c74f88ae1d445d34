#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace eddy {

/// Encodes with the standard alphabet and padding.
std::string base64_encode(std::string_view bytes);

/// Encodes with the URL alphabet and no padding.
std::string base64_encode_for_url(std::string_view bytes);

/// Accepts either alphabet, with or without padding. Returns nothing for invalid text.
std::optional<std::string> base64_decode(std::string_view text);

}  // namespace eddy
