#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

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
  bool sorted = false;
  bool min_or_max = false;
  /// Whether one of these comparisons does not go by the column's type and collation, as in
  /// `coalesce(amount, 0) > 5`.
  bool untyped = false;
};

/// The names of the collations that order numbers in text start with this.
inline constexpr std::string_view numeral_collation = "numeral_";

std::map<column_id, column_use> column_uses(std::span<const instruction> program,
                                            const std::function<bool(column_id)>& holds_numbers,
                                            const std::function<bool(int)>& parameter_is_number);

}  // namespace eddy::sql
