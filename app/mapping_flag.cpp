#include "app/mapping_flag.hpp"

#include <fmt/core.h>

#include "core/config/source_text.hpp"
#include "core/encoding/utf8.hpp"

namespace eddy::app {
namespace {

/// Formats a syntax error: the position and message, then the source line with a caret under it.
std::string format_syntax_error(const bloblang::syntax_error& problem,
                                const config::source_text& source, std::string_view name) {
  const auto offset = std::min(problem.offset, source.text().find_last_not_of(" \t\n") + 1);
  const auto where = source.position_of(offset);
  const auto line = source.line_at(offset);
  std::string gap;
  for (const char c : line.substr(0, where.column - 1)) {
    if (utf8::starts_character(c)) gap += c == '\t' ? '\t' : ' ';
  }
  return fmt::format("{}:{}:{}: {}\n  {}\n  {}^", name, where.line, where.column, problem.message,
                     line, gap);
}

}  // namespace

bloblang::mapping compile_or_explain(const std::string& text, std::string_view name,
                                     bool sandboxed) {
  const config::source_text source{text};
  auto compiled = sandboxed ? bloblang::mapping::compile_sandboxed(source.text())
                            : bloblang::mapping::compile(source.text());
  if (!compiled) throw std::invalid_argument{format_syntax_error(compiled.error(), source, name)};
  return std::move(*compiled);
}

}  // namespace eddy::app
