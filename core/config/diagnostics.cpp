#include "core/config/diagnostics.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "core/base/spelling.hpp"
#include "core/config/secret_values.hpp"
#include "core/encoding/utf8.hpp"

namespace eddy::config {
namespace {

/// Returns the start of `text`, short enough for a one-line message and cut between characters.
std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 40;
  auto end = std::min(text.find('\n'), longest);
  if (end >= text.size()) return std::string{text};
  while (end > 0 && !utf8::starts_character(text[end])) --end;
  return fmt::format("{}...", text.substr(0, end));
}

}  // namespace

diagnostics::diagnostics(std::string file)
    : file_{std::move(file)}, secrets_{std::make_shared<secret_values>()} {}

void diagnostics::error(position where, std::string path, std::string message) {
  found_.push_back({severity::error, where, std::move(path), std::move(message)});
}

void diagnostics::warning(position where, std::string path, std::string message) {
  found_.push_back({severity::warning, where, std::move(path), std::move(message)});
}

bool diagnostics::has_errors() const {
  return std::ranges::find(found_, severity::error, &diagnostic::level) != found_.end();
}

std::vector<diagnostic> diagnostics::sorted() const {
  std::vector<diagnostic> distinct;
  std::set<std::string> seen;
  for (const auto& problem : found_) {
    // Aliases lead to one field by several paths, which differ before their last step.
    auto aliased = problem;
    aliased.path.erase(0, aliased.path.rfind('.') + 1);
    if (seen.insert(to_string(aliased)).second) distinct.push_back(problem);
  }
  std::ranges::stable_sort(distinct, {}, [](const diagnostic& problem) {
    return std::tuple{!problem.where.origin.empty(),
                      problem.where.line == 0 ? "" : problem.where.origin.text(),
                      problem.where.line, problem.where.column};
  });
  return distinct;
}

std::string diagnostics::to_string(const diagnostic& problem) const {
  const auto& where = problem.where;
  auto line = where.origin.empty() ? file_ : where.origin.text();
  if (where.line > 0)
    line += fmt::format("{}{}:{}", line.empty() ? "" : ":", where.line, where.column);
  if (!line.empty()) line += ": ";
  if (problem.level == severity::warning) line += "warning: ";
  if (!problem.path.empty()) line += secrets_->redact_path(problem.path, where) + ": ";
  return line + secrets_->redact(problem.message, where);
}

std::string diagnostics::to_string() const {
  std::string lines;
  for (const auto& problem : sorted()) lines += to_string(problem) + '\n';
  return lines;
}

std::string suggest(std::string_view word, std::span<const std::string_view> known) {
  if (known.empty()) return "none is allowed here";
  if (const auto near = nearest(word, known)) return fmt::format("did you mean \"{}\"?", *near);
  return fmt::format("expected one of: {}", fmt::join(known, ", "));
}

std::string unknown_name(std::string_view what, std::string_view word,
                         std::span<const std::string_view> known) {
  return fmt::format("unknown {} \"{}\"; {}", what, excerpt(word), suggest(word, known));
}

std::string shown(const node& value) {
  if (value.is_null()) return "nothing";
  if (value.is_list()) return "a list";
  if (value.is_map()) return "a map";
  if (value.from_environment) return "the value from the environment";
  return fmt::format("\"{}\"", excerpt(value.text));
}

}  // namespace eddy::config
