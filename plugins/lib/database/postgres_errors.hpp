#pragma once

#include <string_view>

#include "core/base/error.hpp"

struct pg_result;

namespace eddy::database::postgres {

/// Returns a field of an error report, or nothing.
std::string_view error_field(const pg_result* report, int field);

/// Turns the server's report into an error. It is permanent if the row is at fault, and temporary
/// if the server or the schema is. The server's words are logged only if they cannot quote a value.
error error_of(const pg_result* report, bool may_quote_values);

/// Whether the failure may come from a statement that was prepared before its tables changed.
bool may_be_stale(const pg_result* report);

}  // namespace eddy::database::postgres
