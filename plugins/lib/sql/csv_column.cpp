#include "plugins/lib/sql/csv_column.hpp"

#include "plugins/lib/sql/csv_layout.hpp"
#include "plugins/lib/sql/numbers.hpp"

namespace eddy::sql {

void csv_column::observe(std::size_t row, std::string_view text) {
  text = trim_cell(text);
  if (text.empty() || has_code_) return;
  const auto by_point = read_number(text, '.');
  const bool has_mark = std::ranges::any_of(text, [](char c) { return c == '.' || c == ','; });
  const auto by_comma = has_mark ? read_number(text, ',') : by_point;
  if (!by_point && !by_comma) {
    ++(is_placeholder(text) ? placeholders_ : words_);
    has_code_ = converts_in_sqlite(text);
    return;
  }
  ++numbers_;
  const auto& either = by_point ? by_point : by_comma;
  has_sure_number_ |= !either.may_be_identifier;
  if (const auto* integer = std::get_if<std::int64_t>(&either.number)) {
    exceeds_double_ |= !fits_double(*integer);
  }
  point_.fractions |= std::holds_alternative<double>(by_point.number);
  comma_.fractions |= std::holds_alternative<double>(by_comma.number);
  if (!has_mark) return;
  auto& first = !by_comma ? point_.only : (by_point ? either_ : comma_.only);
  if (!first) first = ambiguous_cell{row, std::string{text}};
  either_has_comma_ |= by_point && by_comma && text.find(',') != std::string_view::npos;
}

std::optional<csv_column::ambiguous_cell> csv_column::decide(char given, char likely,
                                                             bool points_are_usual) {
  if (empty()) type_ = column_type::mixed;
  if (has_code_) type_ = column_type::numerals;
  if (!is_numeric()) return std::nullopt;
  if (given != 0) {
    mark_ = given;
    if (const auto& offending = (given == '.' ? comma_ : point_).only) return offending;
  } else if (point_.only && comma_.only) {
    return point_.only->row > comma_.only->row ? point_.only : comma_.only;
  } else if (point_.only || comma_.only) {
    mark_ = point_.only ? '.' : ',';
  } else if (either_) {
    const bool plain_points = points_are_usual && !either_has_comma_;
    if (likely == 0 ? !plain_points : likely == ',' && plain_points) return either_;
    mark_ = likely == 0 ? '.' : likely;
  }
  const bool fractions = (mark_ == '.' ? point_ : comma_).fractions;
  type_ = !fractions ? column_type::integer
                     : (exceeds_double_ ? column_type::mixed : column_type::real);
  return std::nullopt;
}

cell csv_column::read(std::string_view text) const {
  if (text.empty()) return {};
  if (type_ == column_type::text || type_ == column_type::numerals) return text;
  const auto bare = trim_cell(text);
  if (const auto parsed = read_number(bare, mark_)) return parsed.number;
  return bare.empty() || is_placeholder(bare) ? cell{} : cell{text};
}

}  // namespace eddy::sql
