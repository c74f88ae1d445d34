#include "core/text.hpp"

#include "core/utf8.hpp"

namespace eddy {

bool equal_in_lower_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](char x, char y) { return ascii_lower(x) == ascii_lower(y); });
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
  const auto first = text.find_first_not_of(" \t");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    if (utf8::take(text) == utf8::invalid) return false;
  }
  return true;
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
