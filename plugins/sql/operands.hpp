#pragma once

#include <memory>
#include <set>
#include <string>

#include "plugins/sql/table.hpp"

/// In arithmetic, SQLite takes `$5` or `#DIV/0!` for 0. This refuses them first.
namespace eddy::sql {

/// In lower case, the names that stand beside an arithmetic operator, or that are ordered against a
/// number. Those that the query itself gives with `AS` are left out.
std::set<std::string> operands_in(const std::string& query);

/// The same rows, which fail at a word in a column that is among the `operands`.
std::unique_ptr<table> with_checked_operands(std::unique_ptr<table> rows,
                                             const std::set<std::string>& operands);

/// The error for such a word.
error not_a_number(std::size_t row, std::string_view column, std::string_view word);

}  // namespace eddy::sql
