#include "core/encoding/base64.hpp"

#include <algorithm>

#include <openssl/evp.h>

namespace eddy {

std::string base64_encode(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text;
}

std::string base64_encode_for_url(std::string_view bytes) {
  auto text = base64_encode(bytes);
  text.erase(text.find_last_not_of('=') + 1);
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

std::optional<std::string> base64_decode(std::string_view text) {
  std::string padded{text.substr(0, text.find_last_not_of('=') + 1)};
  const auto digits = padded.size();
  // Far quicker than `find_first_of`, which makes a call for each character of the text.
  const auto has = [&](char c) { return padded.find(c) != std::string::npos; };
  // OpenSSL would skip white space, and read padding in the middle as zeros.
  if (digits % 4 == 1 || text.size() > digits + 2 ||
      std::ranges::any_of(std::string_view{"= \t\r\n"}, has)) {
    return std::nullopt;
  }
  std::ranges::replace(padded, '-', '+');
  std::ranges::replace(padded, '_', '/');
  padded.resize((digits + 3) / 4 * 4, '=');
  std::string bytes(padded.size() / 4 * 3, '\0');
  if (EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(padded.data()),
                      static_cast<int>(padded.size())) < 0) {
    return std::nullopt;
  }
  bytes.resize(digits * 3 / 4);
  return bytes;
}

}  // namespace eddy
