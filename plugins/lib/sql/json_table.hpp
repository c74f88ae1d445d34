#pragma once

#include "core/value/value.hpp"
#include "plugins/lib/sql/table.hpp"

namespace eddy::sql {

struct json_row {
  std::size_t number = 0;
  value content;
};

/// Objects have a column for each key, whatever its letter case. Other rows have one, `value`.
result<std::unique_ptr<table>> read_json_table(metered_vector<json_row> rows, const demands& asked);

/// A number that SQLite cannot hold, and a structure, become text, which is kept in `room`.
cell cell_for(const value& content, std::string& room);

}  // namespace eddy::sql
