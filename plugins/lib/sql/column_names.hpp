#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace eddy::sql {

/// SQLite's own limit.
inline constexpr std::size_t max_columns = 2000;

/// What `Unit Price`, `unit_price` and `unitPrice` have in common.
std::string loose_name(std::string_view name);

/// A blank name becomes `column_3`, by its place, and a repeat of `id` becomes `id_2`.
void make_distinct(std::vector<std::string>& names);

/// Spells as the query does each name that differs from one of `wanted` only loosely.
void respell(std::vector<std::string>& names, std::span<const std::string> wanted);

}  // namespace eddy::sql
