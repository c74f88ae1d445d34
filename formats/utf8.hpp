#pragma once

#include <string>
#include <string_view>

namespace eddy::utf8 {

inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
inline constexpr char32_t replacement = 0xfffd;
inline constexpr char32_t invalid = 0xffffffff;

/// Removes the first character of `text`, which must not be empty. A byte that starts no valid
/// sequence is removed alone, and gives `invalid`.
char32_t take(std::string_view& text);

void append(std::string& text, char32_t code);

constexpr std::string_view without_mark(std::string_view text) {
  return text.starts_with(byte_order_mark) ? text.substr(byte_order_mark.size()) : text;
}

}  // namespace eddy::utf8
