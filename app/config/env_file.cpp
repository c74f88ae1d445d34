#include "app/config/env_file.hpp"

#include <cstdlib>
#include <stdexcept>

#include <fmt/core.h>

#include "core/base/read_file.hpp"
#include "core/base/regex.hpp"
#include "core/config/source_text.hpp"
#include "core/config/yaml.hpp"

namespace eddy::app {
namespace {

/// Double quotes allow escapes. Other quotes only mark the ends.
std::optional<std::string> unquoted_env_value(const std::string& written) {
  if (written.starts_with(R"(""")")) return written.substr(3, written.size() - 6);
  if (written.starts_with('\'')) return written.substr(1, written.size() - 2);
  if (!written.starts_with('"')) return written;
  auto one_line = written;
  RE2::GlobalReplace(&one_line, "\n", R"(\\n)");
  const auto parsed = config::parse_flow_value(one_line, {});
  return parsed ? std::optional{parsed->text} : std::nullopt;
}

}  // namespace

void import_env_file(const std::string& path) {
  static const RE2 filler{R"((?:\s+|#.*)*)", RE2::Latin1};
  // A comment after a value needs a space before it, since a password or a URL may hold a `#`.
  static const RE2 assignment{
      R"((?:export[ \t]+)?([\w.-]+)[ \t]*=(?:[ \t]*?))"
      R"(((?s:""".*?"""|"(?:[^"\\]|\\.)*")|'[^']*'|(?:[^\s"'].*?)??)(?:[ \t]+#.*|[ \t]*)(?:\n|$))",
      RE2::Latin1};

  const auto contents = read_text_file(path);
  if (!contents) throw std::invalid_argument{contents.error().summary};
  const config::source_text source{*contents};
  auto rest = piece_of(source.text());
  while (RE2::Consume(&rest, filler) && !rest.empty()) {
    const auto line = source.position_of(source.text().size() - rest.size()).line;
    std::string name;
    std::string written;
    const auto content = RE2::Consume(&rest, assignment, &name, &written)
                             ? unquoted_env_value(written)
                             : std::nullopt;
    if (!content) {
      throw std::invalid_argument{fmt::format(
          "{}:{}: expected NAME=value, with any quotes closed and escapes valid", path, line)};
    }
    ::setenv(name.c_str(), content->c_str(), 1);
  }
}

}  // namespace eddy::app
