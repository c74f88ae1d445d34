#include <fmt/core.h>
#include <unicode/uchar.h>

#include "core/base/text.hpp"
#include "formats/schema/rules.hpp"

namespace eddy::json_schema {
namespace {

constexpr std::string_view ecma_spaces = R"(\t-\r\p{Z}\x{feff})";

/// RE2 knows a category by its short name alone, and a script by its long one.
std::string unicode_class(std::string_view property) {
  const std::string name{property.substr(property.find('=') + 1)};
  for (const auto& [kind, length] : {std::pair{UCHAR_GENERAL_CATEGORY_MASK, U_SHORT_PROPERTY_NAME},
                                     std::pair{UCHAR_SCRIPT, U_LONG_PROPERTY_NAME}}) {
    const auto code = u_getPropertyValueEnum(kind, name.c_str());
    if (code == UCHAR_INVALID_CODE) continue;
    if (const auto* known = u_getPropertyValueName(kind, code, length)) return known;
  }
  return std::string{property};
}

/// Removes the escape after a backslash from `rest`, and returns it in RE2's syntax.
std::string take_escape(std::string_view& rest, bool in_class) {
  const char letter = rest.front();
  rest.remove_prefix(1);
  if (rest.starts_with('{') && (letter == 'u' || ascii_lower(letter) == 'p')) {
    const auto braced = take_front(rest, std::min(rest.find('}'), rest.size()) + 1);
    if (letter == 'u' || !braced.ends_with('}')) return fmt::format("\\x{}", braced);
    return fmt::format("\\{}{{{}}}", letter, unicode_class(braced.substr(1, braced.size() - 2)));
  }
  if (letter == 'u') return fmt::format("\\x{{{}}}", take_front(rest, 4));
  if (letter == 'c' && !rest.empty() && ascii_lower(rest[0]) != ascii_upper(rest[0])) {
    return fmt::format("\\x{:02x}", take_front(rest, 1).front() % 32);
  }
  if (letter == 's') return in_class ? std::string{ecma_spaces} : fmt::format("[{}]", ecma_spaces);
  if (letter == 'S' && !in_class) return fmt::format("[^{}]", ecma_spaces);
  return {'\\', letter};
}

}  // namespace

std::string to_re2_syntax(std::string_view pattern) {
  std::string out;
  for (bool in_class = false; !pattern.empty();) {
    const char next = take_front(pattern, 1).front();
    if (next == '\\' && !pattern.empty()) {
      out += take_escape(pattern, in_class);
      continue;
    }
    if (next == '[' || next == ']') in_class = next == '[';
    out += next;
  }
  return out;
}

}  // namespace eddy::json_schema
