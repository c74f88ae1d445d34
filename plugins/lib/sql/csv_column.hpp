#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "plugins/lib/sql/table.hpp"

namespace eddy::sql {

/// Learns from all of a column's cells how to read each of them.
class csv_column {
 public:
  /// A cell whose number depends on the decimal mark.
  struct doubt {
    std::size_t row = 0;
    std::string text;
  };

  void observe(std::size_t row, std::string_view text);

  bool empty() const { return numbers_ + words_ + placeholders_ == 0; }

  /// Whether it has numbers that can only have this decimal mark.
  bool proves(char mark) const { return is_numeric() && (mark == '.' ? point_ : comma_).only; }

  /// Settles its type. `given` comes from the config, and `likely` from the rest of the file; each
  /// may be 0. If a doubt remains, the column is text.
  std::optional<doubt> decide(char given, char likely, bool points_are_usual);

  column_type type() const { return type_; }

  cell read(std::string_view text) const;

 private:
  struct reading {
    /// The first cell that is a number with this mark alone.
    std::optional<doubt> only;
    bool fractions = false;
  };

  bool is_numeric() const { return has_sure_number_ && !has_code_ && numbers_ >= words_; }

  std::size_t numbers_ = 0;
  std::size_t words_ = 0;
  std::size_t placeholders_ = 0;
  bool has_sure_number_ = false;
  /// Such as `007`, which makes text of the cells beside it too.
  bool has_code_ = false;
  bool past_doubles_ = false;
  reading point_;
  reading comma_;
  /// The first that is a different number with each mark, such as `1,234`.
  std::optional<doubt> either_;
  bool either_has_comma_ = false;

  column_type type_ = column_type::text;
  char mark_ = '.';
};

}  // namespace eddy::sql
