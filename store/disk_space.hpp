#pragma once

#include <algorithm>
#include <cstdint>

namespace eddy::store {

/// Returns the free space below which a disk counts as full. The reserve lets the journal store the
/// requests in flight and delete delivered entries.
inline std::uintmax_t reserved_space(std::uintmax_t capacity) {
  constexpr std::uintmax_t max_reserved = std::uintmax_t{64} << 20U;
  return std::min(max_reserved, capacity / 4);
}

}  // namespace eddy::store
