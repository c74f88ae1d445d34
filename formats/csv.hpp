#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/value/value_meter.hpp"

namespace eddy::csv {

struct dialect {
  std::string separator = ",";
  /// Whether a quote that RFC 4180 does not allow is taken as text.
  bool lazy_quotes = false;
};

/// Whether `text` is one character, and not a quote or a line break.
bool is_separator(std::string_view text);

/// Reads RFC 4180 a row at a time, copying only the fields that need unescaping.
///
/// A byte order mark and empty lines are skipped. A row ends in LF, CRLF or CR, and a CRLF within
/// quotes is read as LF. Rows may differ in length.
class reader {
 public:
  /// `text` must outlive the reader.
  explicit reader(std::string_view text, dialect options = {});

  /// Reads the next row. Returns false at the end. A failure is `fault::invalid` and names the row
  /// without quoting it. Reading may continue after a failure, from the next line.
  result<bool> next();

  /// Valid until the next call of `next`.
  std::span<const std::string_view> fields() const { return fields_; }
  bool quoted(std::size_t index) const { return quoted_[index] != 0; }

  /// The row's number as a spreadsheet shows it: from 1, counting empty rows.
  std::size_t row() const { return row_; }
  /// The line on which the row starts.
  std::size_t line() const { return row_line_; }

  /// Where the next row starts.
  std::size_t offset() const { return at_; }
  /// Returns true if `next` hit the end of the text, so that more text could change its result.
  bool reached_end() const { return reached_end_; }
  /// Undoes the latest `next` and continues in `text`, which must start where that call started.
  void rewind(std::string_view text);

 private:
  struct copied_field {
    std::size_t index;
    std::size_t start;
    std::size_t size;
  };

  bool at_separator(std::size_t place) const;
  bool ends_field(std::size_t place) const;
  void skip_line_break();
  result<void> read_plain();
  result<void> read_quoted();
  void unescape(std::string_view inner);
  tl::unexpected<error> malformed(std::string_view cause);

  std::string_view text_;
  dialect dialect_;
  std::size_t at_ = 0;
  std::size_t line_ = 1;
  std::size_t row_line_ = 0;
  std::size_t row_ = 0;
  std::size_t line_before_ = 1;
  std::size_t row_before_ = 0;
  bool reached_end_ = false;
  metered_vector<std::string_view> fields_;
  std::vector<char> quoted_;
  std::string scratch_;
  std::vector<copied_field> copied_;
};

/// Writes RFC 4180: with commas, and CRLF after each row.
class writer {
 public:
  /// Adds a field unchanged, quoted if needed. Use it for numbers, and for output that programs
  /// read.
  void field(std::string_view content);
  /// Adds a field that a spreadsheet shows as text. A field that looks like a formula gets a `'`.
  void text(std::string_view content);
  void end_row();

  std::size_t size() const { return out_.size(); }
  std::string finish() { return std::move(out_); }

 private:
  std::string out_;
  std::size_t row_start_ = 0;
  bool first_in_row_ = true;
};

}  // namespace eddy::csv
