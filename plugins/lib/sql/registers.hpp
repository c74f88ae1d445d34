#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "plugins/lib/sql/column_uses.hpp"

/// What the bytecode analysis knows about registers, and the SQL that their values stand for.
namespace eddy::sql {

/// What a register or a temporary table may hold.
struct register_state {
  std::set<column_id> columns;
  /// Whether it may be a number that is not a column's value.
  bool number = false;
  /// Whether it may be a constant or a parameter that is numeric text.
  bool numeral = false;
  /// If the register holds a record, the state of each field.
  std::vector<register_state> fields;
  /// The address of the instruction that wrote the register.
  std::size_t written_at = 0;
  /// The function results that it may hold, as keys of `query_uses::results`.
  std::set<std::size_t> results;
  std::set<row_source> sources;
  /// Whether the register always holds the value of its single source, for the current row.
  bool exact = false;

  bool is(std::string_view constant) const {
    return exact && sources.begin()->expression == constant;
  }

  void merge(const register_state& other) {
    exact = other.exact && (written_at == 0 || (exact && sources == other.sources));
    sources.insert(other.sources.begin(), other.sources.end());
    results.insert(other.results.begin(), other.results.end());
    columns.insert(other.columns.begin(), other.columns.end());
    number |= other.number;
    numeral |= other.numeral;
    written_at = std::max(written_at, other.written_at);
    fields.resize(std::max(fields.size(), other.fields.size()));
    for (std::size_t i = 0; i < other.fields.size(); ++i) fields[i].merge(other.fields[i]);
  }

  register_state field(int position) const {
    return position < std::ssize(fields) ? fields[static_cast<std::size_t>(position)]
                                         : register_state{};
  }
};

using register_file = std::map<int, register_state>;

/// Joins the sources of `count` registers into an argument list. Returns no sources unless every
/// register after the first is `exact`.
register_state argument_list(register_file& registers, int first, int count);

/// Returns the condition under which the instruction jumps, if it can be written as SQL.
std::optional<row_source> jump_condition(register_file& registers, const instruction& step);

/// Whether `word` is in the space-separated list `words`.
bool is_one_of(std::string_view word, std::string_view words);

}  // namespace eddy::sql
