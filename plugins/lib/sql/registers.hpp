#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "plugins/lib/sql/column_uses.hpp"

/// What is known of a program's registers, and the SQL that they stand for.
namespace eddy::sql {

/// What a register or a temporary table may hold.
struct contents {
  std::set<column_id> columns;
  /// A number that is no column's value.
  bool number = false;
  /// A constant or a parameter that is a number in text.
  bool numeral = false;
  /// Those of a record.
  std::vector<contents> fields;
  /// The address of the instruction that wrote it.
  std::size_t written_at = 0;
  /// The keys in `query_uses::results`.
  std::set<std::size_t> results;
  std::set<row_source> sources;
  /// Whether it is always the value of its one source, in the current row.
  bool exact = false;

  bool is(std::string_view constant) const {
    return exact && sources.begin()->expression == constant;
  }

  void merge(const contents& other) {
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

  contents field(int place) const {
    return place < std::ssize(fields) ? fields[static_cast<std::size_t>(place)] : contents{};
  }
};

using register_file = std::map<int, contents>;

/// The sources of a list of registers. Only the first may have several.
contents listed(register_file& registers, int first, int count);

/// The condition under which the instruction jumps, if it can be written as SQL.
std::optional<row_source> jump_condition(register_file& registers, const instruction& step);

/// Whether `word` is among `words`, which spaces separate.
bool among(std::string_view word, std::string_view words);

}  // namespace eddy::sql
