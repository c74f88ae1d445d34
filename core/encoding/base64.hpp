#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace eddy {

/// The standard alphabet, with padding.
std::string base64_encode(std::string_view bytes);

/// The URL alphabet, without padding.
std::string base64_encode_for_url(std::string_view bytes);

/// Takes the standard or the URL alphabet, with or without padding.
std::optional<std::string> base64_decode(std::string_view text);

}  // namespace eddy
