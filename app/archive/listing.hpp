#pragma once

#include <string>

#include "plugins/lib/archive/record.hpp"

/// Records as `eddy archive` prints them. Each result ends with a line break.
namespace eddy::app {

std::string table_heading();
std::string table_row(const archive::record& one);

/// The request and the response, laid out as in HTTP.
std::string describe_record(const archive::record& one);

std::string json_line(const archive::record& one);

}  // namespace eddy::app
