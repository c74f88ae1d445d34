#pragma once

#include <cstdint>
#include <string_view>

#include "plugins/lib/sql/table.hpp"

/// Numbers as people and spreadsheets write them.
namespace eddy::sql {

struct spelled_number {
  /// Null if the text is no number.
  cell number;
  /// Whether it might as well be an address or a telephone number, as `10.100.200.100` might.
  bool doubtful = false;

  explicit operator bool() const { return number.index() != 0; }
};

/// Reads `-1,234.5` or `1 234,5`. Text that would lose something, such as `007`, is no number.
spelled_number read_number(std::string_view text, char decimal_mark);

/// Whether SQLite would turn this text into a number, in a column of numbers.
bool converts_in_sqlite(std::string_view text);

/// A number in text, with or without a unit, such as `$5`, `9%`, `USD 1,200` or `5 kg`.
struct quantity {
  /// The letters of the unit.
  std::string letters;
  /// Where the whole part ends. Text order is the order of value only among those of one width.
  /// Nothing if the number is negative or has an exponent.
  std::optional<std::size_t> width;
};

/// Nothing for other text, such as a date or `A17`.
std::optional<quantity> read_quantity(std::string_view text);

enum class numeral_order : std::uint8_t {
  bytes,
  /// `1.5` and `1.50` are equal.
  value,
  /// They are neighbours, so that no two identifiers become one.
  value_then_bytes,
};

/// Orders two texts, as a collation does. By value, blanks come first and words last.
int compare_numerals(std::string_view a, std::string_view b, numeral_order order);

/// Whether this stands for "no value" among numbers, as `N/A` does.
bool is_placeholder(std::string_view text);

constexpr bool fits_double(std::int64_t number) {
  constexpr auto limit = std::int64_t{1} << 53;
  return number >= -limit && number <= limit;
}

}  // namespace eddy::sql
