#include "core/base/text.hpp"

#include <cstdint>
#include <cstring>

#include <simdjson.h>

namespace eddy {

bool equal_in_lower_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(
      a, b, [](char x, char y) { return x == y || ascii_lower(x) == ascii_lower(y); });
}

std::string concatenate(std::initializer_list<std::string_view> pieces) {
  std::size_t size = 0;
  for (const auto piece : pieces) size += piece.size();
  std::string whole(size, '\0');
  auto* out = whole.data();
  for (const auto piece : pieces) out += piece.copy(out, piece.size());
  return whole;
}

std::string ascii_lower(std::string_view text) {
  std::string lowered{text};
  for (char& c : lowered) c = ascii_lower(c);
  return lowered;
}

std::string_view trim(std::string_view text) {
  // Every header's value comes through here, and `find_first_not_of` makes a call for each byte.
  const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text.empty() ? std::string_view{} : text;
}

std::size_t find_text(std::string_view text, std::string_view wanted, std::size_t from) {
  // An empty view may have a null pointer, which `memmem` does not take.
  if (text.empty() || wanted.empty()) return text.find(wanted, from);
  const void* found = memmem(text.data() + from, text.size() - from, wanted.data(), wanted.size());
  if (found == nullptr) return std::string_view::npos;
  return static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
}

bool is_ascii(std::string_view text) {
  std::uint64_t seen = 0;
  for (; text.size() >= sizeof seen; text.remove_prefix(sizeof seen)) {
    std::uint64_t word = 0;
    std::memcpy(&word, text.data(), sizeof word);
    seen |= word;
  }
  for (const char c : text) seen |= static_cast<unsigned char>(c);
  return (seen & 0x8080808080808080) == 0;
}

bool is_utf8(std::string_view text) {
  return is_ascii(text) || simdjson::validate_utf8(text.data(), text.size());
}

std::vector<std::string_view> split_list(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const auto end = std::min(text.find(separator), text.size());
    if (const auto piece = trim(text.substr(0, end)); !piece.empty()) pieces.push_back(piece);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

}  // namespace eddy
