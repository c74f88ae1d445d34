#include "core/encoding/hex.hpp"

#include <array>

#include <boost/algorithm/hex.hpp>
#include <openssl/crypto.h>

namespace eddy {

std::string hex_encode(std::string_view bytes) {
  std::string text(bytes.size() * 2, '\0');
  boost::algorithm::hex_lower(bytes, text.begin());
  return text;
}

std::optional<std::string> hex_decode(std::string_view text) {
  if (text.size() % 2 != 0) return std::nullopt;
  static const auto digits = [] {
    std::array<int, 256> table{};
    for (std::size_t c = 0; c < table.size(); ++c) {
      table[c] = OPENSSL_hexchar2int(static_cast<unsigned char>(c));
    }
    return table;
  }();
  std::string bytes(text.size() / 2, '\0');
  const auto* next = text.data();
  for (char& byte : bytes) {
    const int high = digits[static_cast<unsigned char>(*next++)];
    const int low = digits[static_cast<unsigned char>(*next++)];
    if (high < 0 || low < 0) return std::nullopt;
    byte = static_cast<char>((high * 16) + low);
  }
  return bytes;
}

}  // namespace eddy
