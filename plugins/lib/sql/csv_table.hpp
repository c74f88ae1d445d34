#pragma once

#include "plugins/lib/sql/table.hpp"

namespace eddy::sql {

/// Reads CSV as spreadsheets save it, in UTF-8 unless `given` has a charset. `bytes` must outlive
/// the table.
result<std::unique_ptr<table>> read_csv_table(std::string_view bytes, const csv_settings& given,
                                              const query_hints& hints);

}  // namespace eddy::sql
