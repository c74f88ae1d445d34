#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "plugins/lib/sql/sandbox.hpp"

namespace eddy::sql {

/// The names of each table's columns.
using table_columns = std::map<std::string, std::vector<std::string>>;

/// What is known about a query before its data arrives.
struct analysis {
  /// For each open table that the query reads, a set of columns that makes the query valid.
  table_columns needs;
  /// The number of parameters. Empty if the query's validity depends on the data's columns.
  std::optional<int> parameters;
};

/// Checks a query before its data arrives, and fails if no data could make it valid.
///
/// The `open` tables are those whose columns are not known yet. Every other table is in `known`, or
/// in the database image `shared`.
result<analysis> analyse(const std::string& query, const std::vector<std::string>& open,
                         const table_columns& known, std::string_view shared);

/// Returns the column that an SQLite error reports as missing, as the query spells it.
std::optional<std::string> missing_column(std::string_view error_text);

}  // namespace eddy::sql
