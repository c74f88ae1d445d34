#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// SQL that is rebuilt from bytecode, to list the values that a function in the query returns.
namespace eddy::sql {

/// An expression, with the rows that it is computed for.
struct row_source {
  std::string expression;
  /// At most one table, followed by any calls of `json_each` and `json_tree` on it.
  std::vector<std::string> from;
  std::set<std::string> where;

  /// Whether this source's `from` is enough to compute `other`.
  bool covers(const row_source& other) const;

  /// Returns `SELECT expression FROM … WHERE …`.
  std::string select() const;

  bool operator==(const row_source&) const = default;
  bool operator<(const row_source& other) const;
};

/// Joins the expressions with `separator`. Returns nothing if they come from different tables.
std::optional<row_source> joined(std::span<const row_source> parts, std::string_view separator);

/// Quotes `text` for SQL: as an identifier with `"`, or as a string with `'`.
std::string sql_quoted(std::string_view text, char quote = '"');

}  // namespace eddy::sql
