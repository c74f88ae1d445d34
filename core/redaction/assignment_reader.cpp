#include <algorithm>
#include <ranges>

#include "core/base/text.hpp"
#include "core/redaction/readers.hpp"

namespace eddy::redaction {
namespace {

constexpr bool is_one_of(char c, std::string_view set) {
  return set.find(c) != std::string_view::npos;
}

constexpr bool is_quote(char c) { return c == '"' || c == '\''; }

constexpr bool is_name_character(char c) {
  return is_digit(c) || (ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z') || c == '_' || c == '-';
}

/// Removes and returns the name that `text` ends with, skipping trailing spaces and a quote.
std::string_view take_last_name(std::string_view& text) {
  while (text.ends_with(' ')) text.remove_suffix(1);
  if (!text.empty() && is_quote(text.back())) text.remove_suffix(1);
  const auto* start =
      std::ranges::find_if_not(text | std::views::reverse, is_name_character).base();
  const std::string_view name{start, text.end()};
  text.remove_suffix(name.size());
  return name;
}

/// Whether a URL parameter follows `text`. `read_url` handles those.
bool ends_within_url(std::string_view text) {
  const auto word = text.substr(text.find_last_of(" \n") + 1);
  if (word.ends_with(';')) return word.find('/') != std::string_view::npos;
  return !word.empty() && is_one_of(word.back(), "?&#");
}

/// Returns the text between the opening quote of `text` and the next unescaped one.
std::string_view quoted_value(std::string_view text) {
  std::size_t end = 1;
  while (end < text.size() && text[end] != text.front()) end += text[end] == '\\' ? 2 : 1;
  return text.substr(1, end - 1);
}

/// Returns the value after the `sign` of an assignment. Empty if what follows looks like prose or
/// code.
std::string_view assigned_value(std::string_view text, char sign, bool starts_line) {
  const auto spaces = take_front(text, text.find_first_not_of(" \t"));
  if (text.empty() || is_one_of(text.front(), "$={[")) return {};
  if (is_quote(text.front())) return quoted_value(text);
  if (sign == '=') {
    if (!spaces.empty() && !starts_line) return {};
    return text.substr(0, text.find_first_of(" \t\r\n;&\"'<)"));
  }
  if (spaces.empty() || !starts_line) return {};
  const auto line = trim(text.substr(0, text.find_first_of("\r\n")));
  const auto first_word = ascii_lower(line.substr(0, line.find(' ')));
  const bool is_one_value = first_word.size() == line.size() || first_word == "bearer" ||
                            first_word == "basic" || first_word.find('=') != std::string::npos;
  return is_one_value ? line : std::string_view{};
}

}  // namespace

void read_assignments(scan& pass, const field& at, std::string_view text) {
  const auto* const begin = text.begin();
  const auto is_sign = [](char c) { return c == '=' || c == ':'; };
  for (const auto* sign = std::ranges::find_if(text, is_sign); sign != text.end();
       sign = std::ranges::find_if(text, is_sign)) {
    std::string_view before{text.begin(), sign};
    text = {sign + 1, text.end()};
    const auto here = pass.member(at, take_last_name(before), name_context::document);
    if (!here.credential || ends_within_url(before)) continue;
    while (before.ends_with(' ') || before.ends_with('\t')) before.remove_suffix(1);
    const bool starts_line = before.end() == begin || before.ends_with('\n');
    const auto content = assigned_value(text, *sign, starts_line);
    if (content.empty()) continue;
    pass.hide(here, content, no_escapes);
    text = {content.end(), text.end()};
  }
}

}  // namespace eddy::redaction
