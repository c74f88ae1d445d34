#pragma once

#include <cstdint>
#include <string_view>

#include "plugins/lib/sql/table.hpp"

/// Parses and compares numbers as people and spreadsheets write them.
namespace eddy::sql {

struct parsed_number {
  /// Null if the text is not a number.
  cell number;
  /// Whether the text could also be an IP address or a telephone number, such as `10.100.200.100`.
  bool may_be_identifier = false;

  explicit operator bool() const { return number.index() != 0; }
};

/// Parses text such as `-1,234.5` or `1 234,5`. Text that would lose information as a number, such
/// as `007`, gives null.
parsed_number read_number(std::string_view text, char decimal_mark);

/// Whether SQLite would turn this text into a number, in a column of numbers.
bool converts_in_sqlite(std::string_view text);

/// A number in text, with or without a unit, such as `$5`, `9%`, `USD 1,200` or `5 kg`.
struct quantity {
  /// The letters of the unit.
  std::string letters;
  /// The offset at which the integer part ends. Quantities sort correctly as text only if their
  /// widths are equal. Empty if the number is negative or has an exponent.
  std::optional<std::size_t> width;
};

/// Parses a quantity. Returns nothing for other text, such as a date or `A17`.
std::optional<quantity> read_quantity(std::string_view text);

enum class numeral_order : std::uint8_t {
  bytes,
  /// `1.5` and `1.50` are equal.
  value,
  /// `1.5` and `1.50` sort together but differ, so that two identifiers never merge.
  value_then_bytes,
};

/// Compares two texts for a collation. By value, blanks come first and words last.
int compare_numerals(std::string_view a, std::string_view b, numeral_order order);

/// Whether this stands for "no value" among numbers, as `N/A` does.
bool is_placeholder(std::string_view text);

constexpr bool fits_double(std::int64_t number) {
  constexpr auto limit = std::int64_t{1} << 53;
  return number >= -limit && number <= limit;
}

}  // namespace eddy::sql
