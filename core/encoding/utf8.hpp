#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

/// Reads and writes single UTF-8 characters.
namespace eddy::utf8 {

inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
inline constexpr char32_t replacement = 0xfffd;
inline constexpr char32_t invalid = 0xffffffff;

constexpr bool is_code_point(std::int64_t number) {
  return number >= 0 && number <= 0x10ffff && (number < 0xd800 || number > 0xdfff);
}

constexpr bool starts_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80U;
}

namespace detail {
char32_t take_wide(std::string_view& text);
}

/// Removes and returns the first character of `text`, which must not be empty. A byte that starts
/// no valid sequence is removed alone, and `invalid` is returned.
inline char32_t take(std::string_view& text) {
  const auto first = static_cast<unsigned char>(text.front());
  if (first >= 0x80) return detail::take_wide(text);
  text.remove_prefix(1);
  return first;
}

/// The first `count` characters of `text`, or all of it.
std::string_view prefix(std::string_view text, std::size_t count);

void append(std::string& text, char32_t code);

constexpr std::string_view without_bom(std::string_view text) {
  return text.starts_with(byte_order_mark) ? text.substr(byte_order_mark.size()) : text;
}

}  // namespace eddy::utf8
