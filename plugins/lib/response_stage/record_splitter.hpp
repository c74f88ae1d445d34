#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace eddy::response_stage {

enum class record_format : std::uint8_t { events, json_lines };

/// Returns nothing for a type that is not a stream of records.
std::optional<record_format> record_format_of(std::string_view content_type);

/// One line of JSON Lines, or one event of an event stream.
struct record {
  /// The event's other lines: its type, ID, retry time and comments. Each ends with a newline.
  std::string fields;
  /// Nothing for an empty line, and for an event without data.
  std::optional<std::string> data;

  /// Appends the record to `out`, with `content` in place of its data.
  void write(record_format format, std::optional<std::string_view> content, std::string& out) const;
};

/// Cuts a stream into records, however its pieces fall.
class record_splitter {
 public:
  explicit record_splitter(record_format format) : format_{format} {}

  /// Consumes `input` up to the end of the next record, and returns that record. Returns nothing
  /// once `input` is used up.
  std::optional<record> next(std::string_view& input);

  /// Returns a last line that has no line break. As in a browser, an unfinished event is dropped.
  std::optional<record> finish();

  /// The size of the unfinished record.
  std::size_t held() const;

 private:
  std::optional<record> end_line();

  record_format format_;
  std::string line_;
  record event_;
  bool first_line_ = true;
  bool after_carriage_return_ = false;
};

}  // namespace eddy::response_stage
