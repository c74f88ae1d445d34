#pragma once

#include <string>
#include <string_view>

#include "plugins/lib/sql/table.hpp"

namespace eddy::sql {

/// Where the table is in a file that a person or a spreadsheet saved.
struct csv_layout {
  std::string separator;
  /// As `csv::reader::row` counts.
  std::size_t header_row = 1;

  /// Works out from the first rows what the settings leave open.
  static csv_layout of(std::string_view text, const csv_settings& given, const demands& asked);
};

/// Without the spaces around it, of which some spreadsheets' do not break.
std::string_view trim_cell(std::string_view text);

}  // namespace eddy::sql
