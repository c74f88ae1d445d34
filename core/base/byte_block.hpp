#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace eddy {

/// Sixteen bytes that one instruction compares, on every processor that eddy runs on. A comparison
/// gives a block in which the bytes that matched are not zero.
using byte_block [[gnu::vector_size(16)]] = signed char;

inline byte_block load_block(const char* bytes) {
  byte_block loaded;
  std::memcpy(&loaded, bytes, sizeof loaded);
  return loaded;
}

/// Returns the position of the first byte that matched, or 16.
inline std::size_t first_match(byte_block matches) {
  static_assert(std::endian::native == std::endian::little);
  const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2>>(matches);
  const auto bits = std::countr_zero(low) + (low == 0 ? std::countr_zero(high) : 0);
  return static_cast<std::size_t>(bits) / 8;
}

}  // namespace eddy
