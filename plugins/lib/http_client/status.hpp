#pragma once

#include <optional>
#include <string_view>

#include "core/base/number_text.hpp"

namespace eddy::http {

/// A status that can end an exchange: from 200 to 999.
inline std::optional<unsigned> parse_status(std::string_view text) {
  const auto status = number_from<unsigned>(text);
  return status && *status >= 200 && *status <= 999 ? status : std::nullopt;
}

/// Whether a refusal says that the message is at fault, and not the service or our access to it.
constexpr bool blames_message(unsigned status) {
  return status / 100 == 4 && status != 401 && status != 403 && status != 408 && status != 429;
}

}  // namespace eddy::http
