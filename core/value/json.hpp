#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/value/value.hpp"

/// Converts between JSON text and `value`.
namespace eddy::json {

/// The deepest nesting that `parse` accepts, whatever `limits.max_json_depth` says. It leaves room
/// for a mapping to wrap the document in more levels.
inline constexpr std::size_t depth_ceiling = value::max_depth / 2;

struct parse_options {
  /// Whether `1.10` keeps its text. Otherwise it becomes a double.
  bool keep_numerals = true;
  /// Whether the large arrays in an object are built only if they are read. Needs `keep_numerals`.
  bool defer_arrays = false;
};

/// Parses one document, after any byte order mark. A lone surrogate, which JavaScript writes when
/// it cuts an emoji in half, is kept as three bytes that `write` escapes again. Fails with
/// `fault::invalid`, giving the position and the cause without quoting the text.
result<value> parse(std::string_view text, std::size_t max_depth, parse_options options = {});

/// Does what `parse` does with RapidJSON alone, and defers no array. `parse` leaves to it
/// whatever cannot become a `tape`, which includes all that is invalid.
result<value> parse_without_tape(std::string_view text, std::size_t max_depth,
                                 parse_options options = {});

/// Builds the value that a tape holds.
value build(const tape& source, parse_options options = {});

struct write_options {
  /// Writes `<`, `>` and `&` as `\u` escapes.
  bool escape_html = false;
};

/// Returns compact JSON in valid UTF-8, with sorted keys, bytes as base64 and timestamps as RFC
/// 3339. A byte of a string that is not UTF-8 is written out in hex, as in `Zo\xEB`. That suits
/// logs and records; for message data, call `check_strings` first.
std::string write(const value& document, write_options options = {});

/// Fails with `fault::invalid` if a string or key is not UTF-8. `checked` is a document known to be
/// valid: arrays and objects that `document` shares with it, at the same path, are skipped.
result<void> check_strings(const value& document, const value* checked = nullptr);

}  // namespace eddy::json
