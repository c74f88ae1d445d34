#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

/// The numbers of Avro's and Protobuf's binary forms.
namespace eddy::formats {

/// Removes a varint from the front of `bytes`. Returns nothing if it is cut off or over 64 bits.
inline std::optional<std::uint64_t> take_varint(std::string_view& bytes) {
  std::uint64_t number = 0;
  for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    if (shift == 63 && byte > 1) break;
    number |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return number;
  }
  return std::nullopt;
}

inline void append_varint(std::string& bytes, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7U) bytes += static_cast<char>(number | 0x80U);
  bytes += static_cast<char>(number);
}

constexpr std::uint64_t to_zigzag(std::int64_t number) {
  const auto doubled = static_cast<std::uint64_t>(number) << 1U;
  return number < 0 ? ~doubled : doubled;
}

constexpr std::int64_t from_zigzag(std::uint64_t number) {
  return static_cast<std::int64_t>((number & 1U) != 0 ? ~(number >> 1U) : number >> 1U);
}

/// Reads up to 8 bytes.
constexpr std::uint64_t from_little_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (auto i = bytes.size(); i > 0; --i) {
    number = (number << 8U) | static_cast<unsigned char>(bytes[i - 1]);
  }
  return number;
}

inline void append_little_endian(std::string& bytes, std::uint64_t number, std::size_t size) {
  for (; size > 0; --size, number >>= 8U) bytes += static_cast<char>(number);
}

}  // namespace eddy::formats
