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

  /// False at the end. A failure is `fault::invalid`, names the row and quotes nothing. Reading
  /// may go on after it, from the next line.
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
  /// Whether more text could have changed what `next` gave, for those who hold part of a file.
  bool reached_end() const { return reached_end_; }
  /// Takes back the latest `next`, and goes on in `text`, which starts where that call did.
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
  /// Adds a field as it is, in quotes if it needs them. For numbers, and for readers that are
  /// programs.
  void field(std::string_view content);
  /// Adds a field that a spreadsheet shows as text: what would start a formula gets a leading `'`.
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
