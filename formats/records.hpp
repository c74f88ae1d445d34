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

/// One piece of a stream, on its way to becoming a message.
struct record {
  std::string bytes;
  /// In place of `bytes`, for formats with a structure.
  std::optional<value> document;
  std::vector<std::pair<std::string_view, value>> keys;
  /// Why `bytes` could not be made into a document, where reading goes on regardless.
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

  /// Nothing at the end. Throws `read_error`, which names the place.
  virtual std::optional<record> next() = 0;

  /// Whether `next` can be called again after the source has interrupted it.
  virtual bool resumable() const { return true; }
};

using record_reader_ptr = std::unique_ptr<record_reader>;

/// The most that one record may hold.
struct record_limit {
  std::size_t bytes = 0;
  /// The setting that it comes from, for errors.
  std::string_view name = "limits.max_body_bytes";
  std::size_t depth = 0;

  /// Throws `read_error` if the record that starts `source` is too long at `size`.
  void check_size(std::size_t size, const byte_reader& source) const;
};

/// Drops a UTF-8 byte order mark, and throws `read_error` at text in UTF-16.
void skip_utf8_bom(byte_reader& source);

/// Drops the byte order mark of any Unicode encoding, and hands over to `inner`.
record_reader_ptr skipping_mark(byte_reader& source, record_reader_ptr inner);

record_reader_ptr read_whole(byte_reader& source, record_limit limit);
record_reader_ptr read_chunks(byte_reader& source, std::size_t size, record_limit limit);

/// With "\n", lines lose a byte order mark and a CR before their end.
record_reader_ptr read_delimited(byte_reader& source, std::string delimiter, bool omit_empty,
                                 record_limit limit);

/// Each match of the RE2 `pattern`, which must be valid, starts a record.
record_reader_ptr read_from_matches(byte_reader& source, const std::string& pattern,
                                    record_limit limit);

/// Documents that follow each other, with or without blanks between them.
record_reader_ptr read_json_documents(byte_reader& source, record_limit limit);
record_reader_ptr read_xml_documents(byte_reader& source, bool cast, record_limit limit);

struct table_settings {
  /// A comma if unset, and then a header that suggests another separator is an error.
  std::optional<std::string> separator;
  bool has_header = true;
  bool lazy_quotes = false;
  /// Whether a bad row becomes a record with a `problem`, where otherwise it ends the stream.
  bool keeps_going = false;
  std::vector<std::string> expected_header;
  /// 0 for as many as the first row has.
  std::size_t expected_width = 0;

  bool operator==(const table_settings&) const = default;
};

/// An object for each CSV row, or an array if there is no header. Rows of empty cells are skipped.
record_reader_ptr read_table(byte_reader& source, table_settings settings, record_limit limit);

}  // namespace eddy::formats
