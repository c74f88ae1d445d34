#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/error.hpp"
#include "core/value/value.hpp"
#include "formats/byte_reader.hpp"

namespace eddy::formats {

/// One piece of a stream, which becomes one message.
struct record {
  std::string bytes;
  /// Set in place of `bytes` by structured formats.
  std::optional<value> document;
  std::vector<std::pair<std::string_view, value>> keys;
  /// Why `bytes` could not be parsed, if the reader is set to continue after errors.
  std::optional<error> problem;

  std::size_t weight() const { return document ? document->weight() : bytes.size(); }
};

/// Cuts a stream into records. The `byte_reader` must outlive it.
class record_reader {
 public:
  record_reader() = default;
  record_reader(const record_reader&) = delete;
  record_reader& operator=(const record_reader&) = delete;
  virtual ~record_reader() = default;

  /// Returns nothing at the end. Throws `read_error`, which names the position.
  virtual std::optional<record> next() = 0;

  /// Whether `next` can be called again after the source has interrupted it.
  virtual bool resumable() const { return true; }
};

using record_reader_ptr = std::unique_ptr<record_reader>;

/// The size and depth limits of one record.
struct record_limit {
  std::size_t bytes = 0;
  /// The setting that the size limit comes from, for error messages.
  std::string_view name = "limits.max_body_bytes";
  std::size_t depth = 0;

  /// Throws `read_error`, with the current line of `source`, if `size` is over the limit.
  void check_size(std::size_t size, const byte_reader& source) const;
};

/// Skips a UTF-8 byte order mark. Throws `read_error` if the text is UTF-16.
void skip_utf8_bom(byte_reader& source);

/// Returns a reader that skips any Unicode byte order mark, and then reads from `inner`.
record_reader_ptr skipping_bom(byte_reader& source, record_reader_ptr inner);

record_reader_ptr read_whole(byte_reader& source, record_limit limit);
record_reader_ptr read_chunks(byte_reader& source, std::size_t size, record_limit limit);

/// Splits at `delimiter`. With "\n", also drops a leading byte order mark and each trailing CR.
record_reader_ptr read_delimited(byte_reader& source, std::string delimiter, bool omit_empty,
                                 record_limit limit);

/// Each match of the RE2 `pattern`, which must be valid, starts a record.
record_reader_ptr read_from_matches(byte_reader& source, const std::string& pattern,
                                    record_limit limit);

/// Reads concatenated documents, with or without white space between them.
record_reader_ptr read_json_documents(byte_reader& source, record_limit limit);
record_reader_ptr read_xml_documents(byte_reader& source, bool cast, record_limit limit);

struct table_settings {
  /// If unset, the separator is a comma, and a header that suggests another one is an error.
  std::optional<std::string> separator;
  bool has_header = true;
  bool lazy_quotes = false;
  /// Whether a bad row becomes a record with a `problem`. Otherwise it ends the stream.
  bool continue_on_error = false;
  std::vector<std::string> expected_header;
  /// The number of fields in a row. 0 takes the number from the first row.
  std::size_t expected_width = 0;

  bool operator==(const table_settings&) const = default;
};

/// Reads each CSV row as an object, or as an array if there is no header. Skips empty rows.
record_reader_ptr read_table(byte_reader& source, table_settings settings, record_limit limit);

}  // namespace eddy::formats
