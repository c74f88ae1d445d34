#include "app/archive/terminal.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/encoding/utf8.hpp"
#include "store/durable_file.hpp"

namespace eddy::app {
namespace {

bool steers(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x61c || code == 0x200e ||
         code == 0x200f || (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

std::string escaped(std::string_view text, bool keeps_layout) {
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    const auto* special = std::ranges::find_if(text, [](char c) { return c < ' ' || c > '~'; });
    out.append(text.begin(), special);
    text = {special, text.end()};
    if (text.empty()) break;
    const auto first = static_cast<unsigned char>(text.front());
    const auto code = utf8::take(text);
    if (code == utf8::invalid) {
      out += fmt::format("\\x{:02X}", first);
    } else if (steers(code) && (!keeps_layout || (code != '\n' && code != '\t'))) {
      out += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(code));
    } else {
      utf8::append(out, code);
    }
  }
  return out;
}

std::size_t width_of(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, utf8::starts_character));
}

}  // namespace

std::string harmless(std::string_view text) { return escaped(text, true); }

std::string one_line(std::string_view text, std::size_t width) {
  auto line = escaped(utf8::prefix(text, width + 1), false);
  if (width_of(line) <= width) return line;
  return std::string{utf8::prefix(line, width - 3)} + "...";
}

std::string format_milliseconds(double span) {
  if (span >= 1000) return fmt::format("{:.1f}s", span / 1000);
  return fmt::format("{:.{}f}ms", span, span < 1 ? 2 : span < 10 ? 1 : 0);
}

std::string format_share(std::size_t part, std::size_t whole) {
  if (part == 0) return "0%";
  const auto percent = 100 * static_cast<double>(part) / static_cast<double>(whole);
  return percent < 0.1 ? "<0.1%" : fmt::format("{:.1f}%", percent);
}

std::string format_table(const std::vector<std::vector<std::string>>& rows,
                         std::string_view alignment) {
  std::vector<std::size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - width_of(row[i]), ' ');
      text += alignment[i] == 'r' ? padding + row[i] : row[i] + padding;
      text += "  ";
    }
    text.resize(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

void print_now(std::string_view text) {
  if (store::write_all(STDOUT_FILENO, {&text, 1})) return;
  throw std::runtime_error{"cannot write to standard output: " + describe_errno()};
}

}  // namespace eddy::app
