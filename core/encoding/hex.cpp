#include "core/encoding/hex.hpp"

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
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); at += 2) {
    const int high = OPENSSL_hexchar2int(text[at]);
    const int low = OPENSSL_hexchar2int(text[at + 1]);
    if (high < 0 || low < 0) return std::nullopt;
    bytes += static_cast<char>((high * 16) + low);
  }
  return bytes;
}

}  // namespace eddy
