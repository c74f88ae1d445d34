#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

/// String helpers. None depends on the locale.
namespace eddy {

constexpr char ascii_lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

constexpr char ascii_upper(char c) {
  return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
}

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// The slow path of `equal_ignoring_case`.
bool equal_in_lower_case(std::string_view a, std::string_view b);

/// Compares without regard to ASCII case. The inline checks settle most calls, since most names
/// either differ in length or are identical.
inline bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return a.size() == b.size() && (a == b || equal_in_lower_case(a, b));
}

/// Joins the pieces with one allocation.
std::string concatenate(std::initializer_list<std::string_view> pieces);

std::string ascii_lower(std::string_view text);

/// Strips leading and trailing spaces and tabs.
std::string_view trim(std::string_view text);

/// Removes and returns the first `length` bytes of `text`, or all of it if it is shorter.
constexpr std::string_view take_front(std::string_view& text, std::size_t length) {
  const auto front = text.substr(0, length);
  text.remove_prefix(front.size());
  return front;
}

/// Like `text.find(wanted, from)`, but without its quadratic worst case. Use it when an untrusted
/// caller may have chosen both strings.
std::size_t find_text(std::string_view text, std::string_view wanted, std::size_t from = 0);

bool is_ascii(std::string_view text);
bool is_utf8(std::string_view text);

/// Splits `text` at each separator, trims the pieces, and drops the empty ones.
std::vector<std::string_view> split_list(std::string_view text, char separator);

}  // namespace eddy
