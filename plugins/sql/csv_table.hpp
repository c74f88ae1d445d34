#pragma once

#include "plugins/sql/table.hpp"

namespace eddy::sql {

/// Reads CSV as spreadsheets save it. `bytes` must outlive the table.
result<std::unique_ptr<table>> read_csv_table(std::string_view bytes, std::string_view content_type,
                                              const csv_settings& given, const demands& asked);

}  // namespace eddy::sql
