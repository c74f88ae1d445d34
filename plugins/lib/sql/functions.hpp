#pragma once

#include <optional>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_value;

namespace eddy::sql {

/// Replaces those of SQLite's functions that data could make wrong or slow. False without memory.
///
/// `sum`, `total` and `avg` would count a word as 0. They fail instead, and leave it in `addend`.
/// `instr` and `replace` take quadratic time that no timeout can interrupt, and become linear.
bool replace_functions(sqlite3* db, std::optional<std::string>& addend);

/// Any value's bytes, valid until it changes.
std::string_view bytes_of(sqlite3_value* content);

}  // namespace eddy::sql
