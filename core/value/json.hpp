#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/value/value.hpp"

namespace eddy::json {

/// The deepest document that is accepted, whatever `limits.max_json_depth` says. It leaves room
/// to wrap one in further levels.
inline constexpr std::size_t depth_ceiling = value::max_depth / 2;

struct reading {
  /// Whether `1.10` stays as it is written, or becomes a double.
  bool keep_numerals = true;
};

/// Reads one document, after any byte order mark. Half a surrogate pair, as JavaScript writes
/// when it cuts an emoji, is kept as the three bytes of its code, which `write` escapes again.
/// A failure is `fault::invalid`, and gives the place and the cause without quoting the text.
result<value> parse(std::string_view text, std::size_t max_depth, reading how = {});

struct style {
  /// Writes `<`, `>` and `&` as `\u` escapes.
  bool escape_html = false;
};

/// Compact JSON in valid UTF-8, with keys sorted, bytes in base64 and timestamps as RFC 3339.
/// A string's byte that is not UTF-8 is spelled out, as in `Zo\xEB`. That suits logs and records;
/// data passes `check_strings` first.
std::string write(const value& document, style how = {});

/// Fails with `fault::invalid` at a string or key that is not UTF-8. It skips the arrays and
/// objects that `document` shares with the same place in `checked`.
result<void> check_strings(const value& document, const value* checked = nullptr);

}  // namespace eddy::json
