#include "plugins/lib/sql/row_source.hpp"

#include <algorithm>
#include <tuple>

#include <fmt/format.h>

namespace eddy::sql {

bool row_source::covers(const row_source& other) const {
  return std::ranges::mismatch(other.from, from).in1 == other.from.end();
}

std::string row_source::select() const {
  return fmt::format("SELECT {}{}{}{}{}", expression, from.empty() ? "" : " FROM ",
                     fmt::join(from, ", "), where.empty() ? "" : " WHERE ",
                     fmt::join(where, " AND "));
}

bool row_source::operator<(const row_source& other) const {
  return std::tie(expression, from, where) < std::tie(other.expression, other.from, other.where);
}

std::optional<row_source> joined(std::span<const row_source> parts, std::string_view separator) {
  row_source all;
  for (const auto& part : parts) {
    if (part.covers(all)) all.from = part.from;
    if (!all.covers(part)) return std::nullopt;
    all.expression.append(all.expression.empty() ? "" : separator).append(part.expression);
    all.where.insert(part.where.begin(), part.where.end());
  }
  return all;
}

std::string sql_quoted(std::string_view text, char quote) {
  std::string quoted{quote};
  for (const char c : text) quoted.append(c == quote ? 2 : 1, c);
  return quoted + quote;
}

}  // namespace eddy::sql
