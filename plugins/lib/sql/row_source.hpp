#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// SQL that is rebuilt from a program, to list the values that one of its functions gives.
namespace eddy::sql {

/// An expression, with the rows that it is computed for.
struct row_source {
  std::string expression;
  /// One table at most, and then the calls of `json_each` and `json_tree` on it.
  std::vector<std::string> from;
  std::set<std::string> where;

  /// Whether its tables are enough to compute `other`.
  bool covers(const row_source& other) const;

  /// `SELECT expression FROM … WHERE …`.
  std::string select() const;

  bool operator==(const row_source&) const = default;
  bool operator<(const row_source& other) const;
};

/// The parts with a separator between them. Nothing if they come from different tables.
std::optional<row_source> joined(std::span<const row_source> parts, std::string_view separator);

/// As a name with `"`, and as a string with `'`.
std::string sql_quoted(std::string_view text, char quote = '"');

}  // namespace eddy::sql
