#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "plugins/sql/sandbox.hpp"

namespace eddy::sql {

/// What can be known of a query before its data has arrived.
struct analysis {
  /// For each table that the query reads and whose columns are not known yet, those it needs.
  std::map<std::string, std::vector<std::string>> needs;
  /// Unknown if only the data can show whether the query is sound.
  std::optional<int> parameters;
};

/// Fails for what no data could put right. `open_tables` are those that are not in `shared`.
result<analysis> analyse(const std::string& query, const std::vector<std::string>& open_tables,
                         const bounds& limits, std::string_view shared);

/// The column that one of SQLite's messages says is missing, as the query writes it.
std::optional<std::string> missing_column(std::string_view complaint);

}  // namespace eddy::sql
