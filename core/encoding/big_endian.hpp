#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <boost/endian/conversion.hpp>

namespace eddy {

/// Reads the first four bytes, which must be there.
inline std::uint32_t from_big_endian32(std::string_view bytes) {
  return boost::endian::load_big_u32(reinterpret_cast<const unsigned char*>(bytes.data()));
}

inline std::string to_big_endian32(std::uint32_t number) {
  std::string bytes(sizeof(number), '\0');
  boost::endian::store_big_u32(reinterpret_cast<unsigned char*>(bytes.data()), number);
  return bytes;
}

}  // namespace eddy
