#include "bloblang/mapping_check.hpp"

#include <optional>

#include "bloblang/lexer.hpp"

namespace eddy::bloblang {
namespace {

/// Returns the first offset between two tokens that is inside a comment, but that the YAML file has
/// on a later line than the comment's `#`.
std::optional<std::size_t> folded_into_comment(const config::node& source, std::size_t from,
                                               std::size_t to) {
  std::optional<std::uint32_t> comment_line;
  for (auto at = from; at < to; ++at) {
    const char c = source.text[at];
    if (c == '\n') comment_line.reset();
    if (c == ' ' || c == '\t' || c == '\r' || c == '\n') continue;
    const auto line = source.locate(at).line;
    if (c != '#' && line != comment_line) return at;
    comment_line = line;
  }
  return std::nullopt;
}

}  // namespace

bool check_mapping(const config::node& source, const mapping& compiled,
                   const config::context& ctx) {
  if (source.text.empty()) return true;
  std::size_t blank_from = 0;
  for (const auto& next : tokenize(source.text)) {
    if (const auto lost = folded_into_comment(source, blank_from, next.offset)) {
      ctx.problems().error(source.locate(*lost), ctx.path(),
                           "YAML joins this line to the comment above it, so it would never run; "
                           "write the mapping as a block that starts with |");
      return false;
    }
    blank_from = next.offset + next.text.size();
  }
  if (!compiled.empty()) return true;
  ctx.error(source, "has no statement, so it would do nothing; write one, or remove it");
  return false;
}

}  // namespace eddy::bloblang
