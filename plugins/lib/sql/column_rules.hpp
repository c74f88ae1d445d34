#pragma once

#include <optional>
#include <string>

#include "plugins/lib/sql/column_uses.hpp"
#include "plugins/lib/sql/numbers.hpp"
#include "plugins/lib/sql/table.hpp"

/// Decides from what a column holds whether a query's use of it has a right result.
namespace eddy::sql {

/// The kinds of value in a column, counted while it is loaded.
struct cell_census {
  struct kind {
    std::size_t count = 0;
    /// Where the first one is, and the start of its text.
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
  kind truths;
  /// The first numeral or quantity, which the others are compared with.
  std::optional<quantity> first;
  /// Whether the numerals and quantities may be in another order as text than by value.
  bool uneven = false;
  bool several_units = false;
};

/// What a column needs for one query.
struct column_treatment {
  numeral_order order = numeral_order::bytes;
  /// Whether it must be loaded again with `column_type::numeric`.
  bool as_numbers = false;
  bool blanks_as_null = false;
};

/// Fails, and names a row, if no treatment gives a right result.
result<column_treatment> treatment_for(const column& subject, const cell_census& cells,
                                       const column_use& use);

/// A function's result cannot be treated, so this fails if it would need a treatment.
result<void> check_result(const result_use& subject, const cell_census& cells);

error not_a_number(std::size_t row, std::string_view column, std::string_view word);

}  // namespace eddy::sql
