#pragma once

#include <optional>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_value;

namespace eddy::sql {

/// Replaces the SQLite functions that data could make wrong or slow. Returns false if out of
/// memory.
///
/// SQLite's `sum`, `total` and `avg` count non-numeric text as 0. The replacements fail instead,
/// and store that text in `addend`. SQLite's `instr` and `replace` take quadratic time that no
/// timeout can interrupt. The replacements take linear time.
bool replace_functions(sqlite3* db, std::optional<std::string>& addend);

/// Returns the bytes of a value of any type. They are valid until the value changes.
std::string_view bytes_of(sqlite3_value* content);

}  // namespace eddy::sql
