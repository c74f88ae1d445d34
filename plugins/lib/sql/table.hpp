#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/config/spec.hpp"
#include "core/message/message.hpp"

/// Reads JSON and CSV as tables.
namespace eddy::sql {

using cell = std::variant<std::monostate, std::int64_t, double, std::string_view>;

/// What all of a column's cells are, apart from nulls. `numerals` is text that has numbers in it,
/// and in a `numeric` column SQLite turns such text into numbers.
enum class column_type : std::uint8_t {
  mixed,
  integer,
  real,
  text,
  boolean,
  json,
  numerals,
  numeric
};

struct column {
  std::string name;
  column_type type = column_type::mixed;
  bool blanks_as_null = false;
  /// Why its numbers could not be read, and are text.
  std::optional<error> ambiguity;
};

/// Failures are `fault::invalid`, and name the row.
class table {
 public:
  /// The cells last for the call. `row` is its number as the sender would count it.
  using visitor = std::function<result<void>(std::size_t row, std::span<const cell> cells)>;

  table() = default;
  table(const table&) = delete;
  table& operator=(const table&) = delete;
  virtual ~table() = default;

  virtual result<void> each_row(const visitor& visit) const = 0;

  /// Their names differ in more than letter case.
  std::vector<column> columns;
  bool has_rows = false;
};

enum class data_format : std::uint8_t { detect, json, json_lines, csv };

enum class total_rule : std::uint8_t { refuse, skip, keep };

struct csv_settings {
  std::string separator;
  std::string decimal_separator;
  std::size_t header_row = 0;
  total_rule total_row = total_rule::refuse;
  std::string charset;

  static void describe(config::spec<csv_settings>& spec);
};

struct table_format {
  data_format input_format = data_format::detect;
  csv_settings csv;

  static void describe(config::spec<table_format>& spec);
};

/// What the query asks of a table, which settles what the data alone leaves open.
struct demands {
  /// Those that it is known to read, from any of its tables.
  std::vector<std::string> columns;

  bool names(std::string_view column_name) const;
};

/// The messages must outlive the table. Several must all be JSON.
result<std::unique_ptr<table>> read_table(std::span<const message> messages,
                                          const table_format& format, const demands& asked);

}  // namespace eddy::sql
