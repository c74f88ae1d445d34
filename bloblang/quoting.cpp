#include "bloblang/quoting.hpp"

#include <algorithm>
#include <cstdint>

#include <fmt/format.h>

#include "bloblang/unicode.hpp"
#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/encoding/utf8.hpp"

namespace eddy::bloblang {
namespace {

constexpr std::string_view escape_letters = "abfnrtv\\";
constexpr std::string_view escaped_characters = "\a\b\f\n\r\t\v\\";
constexpr auto absent = std::string_view::npos;

/// Consumes the printable ASCII that stands for itself inside a literal.
std::string_view take_plain(std::string_view& text, char delimiter) {
  const auto* end = std::ranges::find_if(
      text, [delimiter](char c) { return c < ' ' || c > '~' || c == '\\' || c == delimiter; });
  return take_front(text, static_cast<std::size_t>(end - text.begin()));
}

std::optional<std::uint32_t> take_digits(std::string_view& text, std::size_t count, int base) {
  if (text.size() < count) return std::nullopt;
  return number_from<std::uint32_t>(take_front(text, count), base);
}

/// Consumes the escape after a backslash, and appends its value. Returns false if it is invalid.
bool take_escape(std::string_view& text, char delimiter, std::string& meaning) {
  if (text.empty()) return false;
  const char letter = text.front();
  const bool octal = letter >= '0' && letter <= '7';
  if (!octal) text.remove_prefix(1);

  if (octal || letter == 'x') {
    const auto byte = octal ? take_digits(text, 3, 8) : take_digits(text, 2, 16);
    if (!byte || *byte > 0xff) return false;
    meaning += static_cast<char>(*byte);
  } else if (letter == 'u' || letter == 'U') {
    const auto code = take_digits(text, letter == 'u' ? 4 : 8, 16);
    if (!code || !utf8::is_code_point(*code)) return false;
    utf8::append(meaning, *code);
  } else if (const auto at = escape_letters.find(letter); at != absent) {
    meaning += escaped_characters[at];
  } else if (letter == delimiter) {
    meaning += letter;
  } else {
    return false;
  }
  return true;
}

}  // namespace

std::string quote(std::string_view text) {
  std::string literal = "\"";
  literal.reserve(text.size() + 2);
  for (;;) {
    literal += take_plain(text, '"');
    if (text.empty()) break;
    const auto next = first_character(text);
    text.remove_prefix(next.text.size());
    const char first = next.text.front();
    if (const auto at = escaped_characters.find(first); at != absent) {
      literal += {'\\', escape_letters[at]};
    } else if (first == '"') {
      literal += "\\\"";
    } else if (next.valid() && is_printable(next.code)) {
      literal += next.text;
    } else if (next.text.size() == 1) {
      literal += fmt::format("\\x{:02x}", static_cast<unsigned char>(first));
    } else if (next.code <= 0xffff) {
      literal += fmt::format("\\u{:04x}", std::uint32_t{next.code});
    } else {
      literal += fmt::format("\\U{:08x}", std::uint32_t{next.code});
    }
  }
  return std::move(literal) + '"';
}

std::optional<std::string> unquote(std::string_view literal) {
  if (literal.size() < 2 || literal.front() != literal.back()) return std::nullopt;
  const char delimiter = literal.front();
  if (delimiter != '"' && delimiter != '\'' && delimiter != '`') return std::nullopt;
  const bool raw = delimiter == '`';

  std::string meaning;
  for (auto text = literal.substr(1, literal.size() - 2); !text.empty();) {
    meaning += take_plain(text, delimiter);
    if (text.empty()) break;
    const char c = text.front();
    text.remove_prefix(1);
    if (c == delimiter || (c == '\n' && !raw)) return std::nullopt;
    if (c != '\\' || raw) {
      meaning += c;
    } else if (!take_escape(text, delimiter, meaning)) {
      return std::nullopt;
    }
  }
  // Single quotes hold one character.
  if (delimiter == '\'' && !meaning.empty() && first_character(meaning).text != meaning) {
    return std::nullopt;
  }
  return meaning;
}

}  // namespace eddy::bloblang
