#pragma once

#include <string_view>

namespace eddy::caching {

/// Returns the bytes that an item counts towards a cache's `max_bytes`.
constexpr std::size_t cost_of(std::string_view key, std::string_view content) {
  constexpr std::size_t bookkeeping = 200;
  return key.size() + content.size() + bookkeeping;
}

}  // namespace eddy::caching
