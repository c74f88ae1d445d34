#pragma once

#include <optional>
#include <string>

#include "plugins/lib/sql/column_uses.hpp"
#include "plugins/lib/sql/numbers.hpp"
#include "plugins/lib/sql/table.hpp"

/// Decides, from a column's values, whether the query's use of the column gives a correct result.
namespace eddy::sql {

/// The kinds of value in a column, counted while it is loaded.
struct cell_stats {
  struct kind {
    std::size_t count = 0;
    /// The row of the first such cell, and the start of its text.
    std::size_t row = 0;
    std::string text;

    explicit operator bool() const { return count > 0; }
  };

  void add(std::size_t row, const cell& content);

  bool mostly_numbers() const;

  std::size_t numbers = 0;
  /// Numbers in text, such as `"120"`.
  kind numerals;
  /// Numerals that would lose something as numbers, such as `007`.
  kind codes;
  kind blanks;
  /// All other text.
  kind words;
  /// The words that spell a number in another way, such as `$5`.
  kind quantities;
  /// The words `true`, `false`, `yes` and `no`.
  kind booleans;
  /// The first numeral or quantity. Later cells are compared with it to set the next two members.
  std::optional<quantity> first;
  /// Whether the numerals and quantities may sort differently as text than by value.
  bool widths_differ = false;
  bool several_units = false;
};

/// How a column must be stored and compared for one query.
struct column_conversion {
  numeral_order order = numeral_order::bytes;
  /// Whether the column must be loaded again as `column_type::numeric`.
  bool as_numbers = false;
  bool blanks_as_null = false;
};

/// Returns the conversion that the column needs. Fails, naming a row, if none gives a correct
/// result.
result<column_conversion> conversion_for(const column& subject, const cell_stats& cells,
                                         const column_use& use);

/// Fails if a function's result would need a conversion, because only columns can be converted.
result<void> check_result(const result_use& subject, const cell_stats& cells);

error not_a_number(std::size_t row, std::string_view column, std::string_view word);

}  // namespace eddy::sql
