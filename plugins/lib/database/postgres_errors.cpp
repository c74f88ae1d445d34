#include "plugins/lib/database/postgres_errors.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "plugins/lib/database/libpq.hpp"

namespace eddy::database::postgres {
namespace {

struct condition {
  /// An SQLSTATE, or the two characters of its class.
  std::string_view prefix;
  fault kind;
  std::string_view name;
};

/// The first match counts. Any other error is the row's fault, as when a trigger raises it.
constexpr auto conditions = std::to_array<condition>({
    {"22001", fault::refused, "a value is too long"},
    {"22003", fault::refused, "a number is out of range"},
    {"22P05", fault::refused, "a character, such as NUL in JSON, cannot be stored"},
    {"22", fault::refused, "a value is invalid"},
    {"23502", fault::refused, "a value is null"},
    {"23503", fault::refused, "a foreign key has no match"},
    {"23505", fault::refused, "a key already exists"},
    {"23", fault::refused, "a constraint is violated"},
    {"25006", fault::delivery, "the database is read-only"},
    {"42501", fault::delivery, "permission is denied"},
    {"57014", fault::timeout, "the statement took longer than its timeout, or was cancelled"},
    {"08", fault::delivery, "the connection failed"},
    {"26", fault::delivery, "the prepared statement is gone"},
    {"28", fault::delivery, "authorization failed"},
    {"3D", fault::delivery, "the database does not exist"},
    {"3F", fault::delivery, "the schema does not exist"},
    {"40", fault::delivery, "the transaction conflicts with another"},
    {"42", fault::delivery, "the statement does not fit the schema"},
    {"53", fault::delivery, "the server lacks disk space, memory or connections"},
    {"55", fault::delivery, "an object is locked or not ready"},
    {"57", fault::delivery, "the server is stopping or starting"},
    {"58", fault::delivery, "the server's system failed"},
    {"XX", fault::delivery, "the server had an internal error"},
    {"", fault::refused, "the statement raised an error"},
});

condition condition_of(const pg_result* report) {
  const auto state = error_field(report, PG_DIAG_SQLSTATE);
  // Only the function's name tells these from others with the same SQLSTATE.
  const auto source = error_field(report, PG_DIAG_SOURCE_FUNCTION);
  if (source == "ExecWithCheckOptions") return {state, fault::refused, "a policy rejects the row"};
  if (source == "RevalidateCachedQuery") return {state, fault::delivery, "the columns changed"};
  if (state.empty()) return {state, fault::delivery, "libpq failed"};
  return *std::ranges::find_if(conditions,
                               [&](const condition& one) { return state.starts_with(one.prefix); });
}

}  // namespace

std::string_view error_field(const pg_result* report, int field) {
  const auto* text = libpq().PQresultErrorField(report, field);
  return text != nullptr ? text : "";
}

error error_of(const pg_result* report, bool may_quote_values) {
  const auto known = condition_of(report);
  const auto start = fmt::format("PostgreSQL error {}: ", error_field(report, PG_DIAG_SQLSTATE));
  auto in_full = start + std::string{error_field(report, PG_DIAG_MESSAGE_PRIMARY)};
  if (!may_quote_values) return {known.kind, std::move(in_full)};
  auto summary = start + std::string{known.name};
  for (const auto field : {PG_DIAG_COLUMN_NAME, PG_DIAG_CONSTRAINT_NAME}) {
    const auto name = error_field(report, field);
    if (!name.empty()) summary += fmt::format(" ({})", name);
  }
  return {known.kind, std::move(summary), std::move(in_full)};
}

bool may_be_stale(const pg_result* report) {
  const auto group = error_field(report, PG_DIAG_SQLSTATE).substr(0, 2);
  return group == "0A" || group == "22" || group == "26" || group == "42";
}

}  // namespace eddy::database::postgres
