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

/// The type of a column's non-null cells. A `numerals` column is text of which some is numeric. In
/// a `numeric` column, SQLite converts such text to numbers.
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
  /// Set if the column's numbers are ambiguous and were left as text. Using the column raises it.
  std::optional<error> ambiguity;
};

/// Rows and typed columns, read from JSON or CSV. A failure is `fault::invalid`, and names the row.
class table {
 public:
  /// The cells are valid only during the call. `row` is the row's number as the sender would count.
  using visitor = std::function<result<void>(std::size_t row, std::span<const cell> cells)>;

  table() = default;
  table(const table&) = delete;
  table& operator=(const table&) = delete;
  virtual ~table() = default;

  virtual result<void> each_row(const visitor& visit) const = 0;

  /// The names are distinct, even when letter case is ignored.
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

/// What the query needs from a table. This decides what the data leaves ambiguous, such as which
/// row is the header.
struct query_hints {
  /// The columns that the query is known to read, from any of its tables.
  std::vector<std::string> columns;

  /// Whether the query names this column, in any letter case.
  bool names(std::string_view column_name) const;
};

/// Reads the messages as one table, which they must outlive. Several messages must all be JSON.
result<std::unique_ptr<table>> read_table(std::span<const message> messages,
                                          const table_format& format, const query_hints& hints);

}  // namespace eddy::sql
