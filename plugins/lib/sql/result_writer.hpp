#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "plugins/lib/sql/sandbox.hpp"

namespace eddy::sql {

enum class result_format : std::uint8_t { json, csv, xml };

const char* content_type_of(result_format format);

/// Runs the query to its end. In JSON, the text of `json_columns` is written as the JSON it holds.
result<std::string> write_result(sandbox& db, sqlite3_stmt* query, result_format format,
                                 std::span<const std::string> json_columns, std::size_t max_bytes);

}  // namespace eddy::sql
