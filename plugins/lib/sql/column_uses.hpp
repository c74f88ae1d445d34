#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "plugins/lib/sql/row_source.hpp"

/// Finds how a query uses each column, by reading the bytecode that SQLite compiles it to.
///
/// SQLite treats the text `$5` as 0 in arithmetic, and sorts all text after numbers. It has no hook
/// for either. The bytecode shows which columns reach such operations, through any alias, subquery
/// or join.
namespace eddy::sql {

/// A row of `EXPLAIN`.
struct instruction {
  std::string opcode;
  int p1 = 0;
  int p2 = 0;
  int p3 = 0;
  std::string p4;
  int p5 = 0;
};

/// Identifies a column in the way that the bytecode does.
struct column_id {
  /// The `database` of a non-numeric parameter. Its `position` is the parameter's number, from 1.
  static constexpr int parameters = -1;

  int database = 0;
  int root_page = 0;
  int position = 0;

  auto operator<=>(const column_id&) const = default;
};

/// What a query does with a column's values, other than copy, group, join or cast them.
struct column_use {
  /// In arithmetic, in a function of numbers, or as a condition.
  bool computed = false;
  /// By `sum`, `total` or `avg`, which check each value that they get.
  bool summed = false;
  /// As in `amount > 5`.
  bool bounded_by_number = false;
  /// As in `amount > '5'`.
  bool bounded_by_text = false;
  /// As in `amount = 5` or `amount IN (5, 7)`.
  bool equated_to_number = false;
  /// As in `active = true`, which is `active = 1`.
  bool equated_to_boolean = false;
  /// As in `o->>'id' = '5'`, where no affinity converts the text to a number.
  bool compared_with_numeral = false;
  bool sorted = false;
  bool min_or_max = false;
  /// Whether any of these comparisons ignores the column's type and collation, as `coalesce(amount,
  /// 0) > 5` does.
  bool untyped = false;

  bool operator==(const column_use&) const = default;
};

/// The name prefix of eddy's collations, which order numeric text by value.
inline constexpr std::string_view numeral_collation = "numeral_";

/// What a query does with the result of one call of a function, or with a column of `json_each`.
struct result_use {
  std::string function;
  /// Whether the result is text, whatever the data.
  bool always_text = false;
  /// Whether the result is one number without padding, as from `printf('%.2f', x)`.
  bool unpadded = false;
  /// SQL that computes the result. Empty if the bytecode does not show where the arguments come
  /// from.
  std::set<row_source> sources;
  column_use use;
};

struct query_uses {
  std::map<column_id, column_use> columns;
  /// Keyed by the address of the instruction that computes the result.
  std::map<std::size_t, result_use> results;
};

/// Facts about tables and parameters that the bytecode does not contain.
struct program_inputs {
  std::function<bool(column_id)> holds_numbers;
  std::function<bool(int)> parameter_is_number;
  std::function<bool(int)> parameter_is_numeral;
  /// Returns the table's name and the column's name.
  std::function<std::pair<std::string, std::string>(column_id)> names;
  /// The `p4` of the instruction that opens `json_tree`.
  std::string json_tree;
};

/// Returns how the program uses each column and each function result.
query_uses column_uses(std::span<const instruction> program, const program_inputs& inputs);

}  // namespace eddy::sql
