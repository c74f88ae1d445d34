#pragma once

#include "core/value/value.hpp"
#include "plugins/lib/sql/table.hpp"

namespace eddy::sql {

struct json_row {
  std::size_t number = 0;
  value content;
};

/// Makes a table of JSON rows. Objects give a column for each key, ignoring letter case. Other rows
/// give a single column, `value`.
result<std::unique_ptr<table>> read_json_table(metered_vector<json_row> rows,
                                               const query_hints& hints);

/// Converts a value to a cell. An array, an object or a number that SQLite cannot hold becomes
/// text, which `storage` owns.
cell cell_for(const value& content, std::string& storage);

}  // namespace eddy::sql
