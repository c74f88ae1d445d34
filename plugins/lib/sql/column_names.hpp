#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

/// Turns CSV headers and JSON keys into column names that a query can use.
namespace eddy::sql {

/// SQLite's own limit.
inline constexpr std::size_t max_columns = 2000;

/// Returns a key that is the same for `Unit Price`, `unit_price` and `unitPrice`.
std::string normalized_name(std::string_view name);

/// Makes the names unique. A blank third name becomes `column_3`, and a second `id` becomes `id_2`.
void make_distinct(std::vector<std::string>& names);

/// Gives a name the query's spelling, from `wanted`, if both have the same `normalized_name`.
void match_query_spelling(std::vector<std::string>& names, std::span<const std::string> wanted);

}  // namespace eddy::sql
