#pragma once

#include <string>
#include <string_view>

#include "plugins/lib/sql/table.hpp"

namespace eddy::sql {

/// The separator and header row of a CSV file, which may have title rows above its table.
struct csv_layout {
  std::string separator;
  /// Numbered in the same way as `csv::reader::row`.
  std::size_t header_row = 1;

  /// Detects from the first rows whatever the settings leave unset.
  static csv_layout of(std::string_view text, const csv_settings& given, const query_hints& hints);
};

/// Trims whitespace, including the no-break spaces that some spreadsheets write.
std::string_view trim_cell(std::string_view text);

}  // namespace eddy::sql
