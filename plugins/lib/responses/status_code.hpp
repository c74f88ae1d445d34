#pragma once

// The range of statuses that a configured response may have.

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/base/number_text.hpp"
#include "core/base/text.hpp"

namespace eddy::responses {

inline constexpr std::int64_t lowest_status = 200;
inline constexpr std::int64_t highest_status = 599;

/// Parses an unsigned integer, without checking its range. Returns `highest_status + 1` on
/// overflow.
inline std::optional<std::int64_t> parse_status_code(std::string_view text) {
  text = trim(text);
  if (text.empty() || text.find_first_not_of("0123456789") != std::string_view::npos) {
    return std::nullopt;
  }
  return number_from<std::int64_t>(text).value_or(highest_status + 1);
}

}  // namespace eddy::responses
