#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "plugins/lib/sql/sandbox.hpp"

namespace eddy::sql {

enum class result_format : std::uint8_t { json, csv, xml };

const char* content_type_of(result_format format);

/// Runs the query, and returns its rows in `format`. JSON output nests the JSON text of
/// `json_columns` instead of quoting it.
result<std::string> write_result(sandbox& db, sqlite3_stmt* query, result_format format,
                                 std::span<const std::string> json_columns, std::size_t max_bytes);

}  // namespace eddy::sql
