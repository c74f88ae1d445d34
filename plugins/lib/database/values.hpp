#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/value/value_meter.hpp"
#include "plugins/lib/database/session.hpp"

/// The conversions of arguments and results that both drivers share.
namespace eddy::database {

/// Fails unless the query has an argument for each of the statement's parameters.
result<void> check_argument_count(const query& one, std::size_t parameters);

/// Returns `cause` as the fault of the argument at `index`.
error in_argument(std::size_t index, error cause);

/// Fails if a database would reject the text, or cut it short.
result<void> check_text(std::string_view text);

result<std::string> json_text(const value& document);

/// Reads `2024-02-29 13:04:05.25+05:30`, or RFC 3339. A time without an offset is in UTC. Returns
/// any other text, such as `infinity`, as a string.
value timestamp_or_text(std::string_view text);

/// Returns the keys for a result's columns. A repeated name gets a number, so no column is lost.
std::vector<value> column_keys(std::vector<std::string> names);

/// Builds the `rows` of a query, within `limits.max_body_bytes` and the memory budget.
class row_collector {
 public:
  explicit row_collector(query& target) : target_{&target}, meter_{target.subject->meta} {}

  /// Adds a row, whose cells `cell(column)` returns as a `result<value>`. Returns false once the
  /// result has failed.
  template <class Cell>
  bool add(std::span<const value> keys, Cell cell) {
    if (failure_) return false;
    auto added = meter_.watch([&]() -> result<void> {
      value::object row;
      row.reserve(keys.size());
      for (std::size_t i = 0; i < keys.size(); ++i) {
        auto content = cell(i);
        if (!content) return fail(std::move(content.error()));
        row.emplace_back(keys[i], std::move(*content));
      }
      return append(std::move(row));
    });
    if (!added) {
      failure_ = std::move(added.error());
      rows_ = value::array{};
    }
    return added.has_value();
  }

  /// Stores the rows in the query, or else the failure.
  void finish();

 private:
  result<void> append(value row);

  query* target_;
  value_meter meter_;
  value::array rows_;
  std::size_t bytes_ = 0;
  std::optional<error> failure_;
};

}  // namespace eddy::database
