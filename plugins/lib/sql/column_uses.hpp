#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "plugins/lib/sql/row_source.hpp"

/// SQLite takes `$5` for 0 in arithmetic and orders all text after numbers, and has no hook for
/// either. The program that it compiles a query to shows which columns get there, through any
/// alias, subquery or join.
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

/// A column as a program names it.
struct column_id {
  /// The `database` of a parameter that is no number, whose `place` counts from 1.
  static constexpr int parameters = -1;

  int database = 0;
  int root_page = 0;
  int place = 0;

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
  bool equated_to_truth = false;
  /// As in `o->>'id' = '5'`, where nothing makes a number of the text.
  bool meets_numeral = false;
  bool sorted = false;
  bool min_or_max = false;
  /// Whether one of these comparisons does not go by the column's type and collation, as in
  /// `coalesce(amount, 0) > 5`.
  bool untyped = false;

  bool operator==(const column_use&) const = default;
};

/// The names of the collations that order numbers in text start with this.
inline constexpr std::string_view numeral_collation = "numeral_";

/// What a query does with the result of one call of a function, or with a column of `json_each`.
struct result_use {
  std::string function;
  /// Whether the result is text, whatever the data.
  bool always_text = false;
  /// Whether it is one number without padding, as from `printf('%.2f', x)`.
  bool unpadded = false;
  /// Empty if the program does not show where the arguments come from.
  std::set<row_source> sources;
  column_use use;
};

struct query_uses {
  std::map<column_id, column_use> columns;
  /// By the address of the instruction.
  std::map<std::size_t, result_use> results;
};

/// What the program does not say about its tables and parameters.
struct program_inputs {
  std::function<bool(column_id)> holds_numbers;
  std::function<bool(int)> parameter_is_number;
  std::function<bool(int)> parameter_is_numeral;
  /// The names of a column's table and of the column.
  std::function<std::pair<std::string, std::string>(column_id)> names;
  /// The `p4` of the instruction that opens `json_tree`.
  std::string json_tree;
};

query_uses column_uses(std::span<const instruction> program, const program_inputs& inputs);

}  // namespace eddy::sql
