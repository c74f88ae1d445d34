#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "plugins/lib/sql/sandbox.hpp"

namespace eddy::sql {

/// The names of each table's columns.
using table_columns = std::map<std::string, std::vector<std::string>>;

/// What can be known of a query before its data has arrived.
struct analysis {
  /// For each open table that the query reads, columns that make it valid.
  table_columns needs;
  /// Unknown if only the data can show whether the query is sound.
  std::optional<int> parameters;
};

/// Fails for what no data could put right. The columns of the `open` tables are yet unknown, and
/// the other tables are `known`, or in the image `shared`.
result<analysis> analyse(const std::string& query, const std::vector<std::string>& open,
                         const table_columns& known, std::string_view shared);

/// The column that one of SQLite's messages says is missing, as the query writes it.
std::optional<std::string> missing_column(std::string_view complaint);

}  // namespace eddy::sql
