#pragma once

// Parsing and classifying HTTP status codes.

#include <optional>
#include <string_view>

#include "core/base/number_text.hpp"

namespace eddy::http {

/// Parses a final status, from 200 to 999. Returns nothing for any other text.
inline std::optional<unsigned> parse_status(std::string_view text) {
  const auto status = number_from<unsigned>(text);
  return status && *status >= 200 && *status <= 999 ? status : std::nullopt;
}

/// Whether a status blames the message itself, rather than the service or eddy's credentials.
constexpr bool blames_message(unsigned status) {
  return status / 100 == 4 && status != 401 && status != 403 && status != 408 && status != 429;
}

/// Whether a status says that the service is down or overloaded, whatever the message.
constexpr bool blames_server(unsigned status) {
  return status == 429 || (status >= 502 && status <= 504);
}

}  // namespace eddy::http
