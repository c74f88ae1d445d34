#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "plugins/lib/sql/table.hpp"

namespace eddy::sql {

/// Infers a CSV column's type and decimal mark. Call `observe` for every cell, then `decide`, and
/// then `read`.
class csv_column {
 public:
  /// A cell whose number depends on the decimal mark.
  struct ambiguous_cell {
    std::size_t row = 0;
    std::string text;
  };

  void observe(std::size_t row, std::string_view text);

  bool empty() const { return numbers_ + words_ + placeholders_ == 0; }

  /// Whether the column has a number that is valid only with this decimal mark.
  bool proves(char mark) const { return is_numeric() && (mark == '.' ? point_ : comma_).only; }

  /// Decides the type. `given` is the decimal mark from the config, and `likely` is the mark that
  /// the rest of the file suggests; each may be 0. If the mark stays unclear, the column is text,
  /// and this returns the cell at fault.
  std::optional<ambiguous_cell> decide(char given, char likely, bool points_are_usual);

  column_type type() const { return type_; }

  cell read(std::string_view text) const;

 private:
  struct mark_evidence {
    /// The first cell that is a number with this mark alone.
    std::optional<ambiguous_cell> only;
    bool fractions = false;
  };

  bool is_numeric() const { return has_sure_number_ && !has_code_ && numbers_ >= words_; }

  std::size_t numbers_ = 0;
  std::size_t words_ = 0;
  std::size_t placeholders_ = 0;
  bool has_sure_number_ = false;
  /// Whether a cell is a code such as `007`, which makes the whole column text.
  bool has_code_ = false;
  bool exceeds_double_ = false;
  mark_evidence point_;
  mark_evidence comma_;
  /// The first cell that is a different number with each mark, such as `1,234`.
  std::optional<ambiguous_cell> either_;
  bool either_has_comma_ = false;

  column_type type_ = column_type::text;
  char mark_ = '.';
};

}  // namespace eddy::sql
