#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "core/encoding/utf8.hpp"

namespace eddy::app {

/// Converts a column in bytes to one in characters, which is what an editor shows. Both count
/// from 1.
inline std::size_t character_column(std::string_view line, std::size_t byte_column) {
  const auto before = line.substr(0, byte_column - 1);
  return static_cast<std::size_t>(std::ranges::count_if(before, utf8::starts_character)) + 1;
}

}  // namespace eddy::app
