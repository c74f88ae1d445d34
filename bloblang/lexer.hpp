#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/value/value.hpp"

namespace eddy::bloblang {

struct token {
  enum class kind : std::uint8_t { name, number, string, symbol, newline, end };

  kind type = kind::end;
  std::size_t offset = 0;
  /// The token as it is written in the source.
  std::string_view text;
  /// The value of a number or string literal. For a name, its text.
  value content;
  /// Whether no white space separates it from the token before, as in `@name` and `items[0]`.
  bool attached = false;

  /// Whether this token is the given symbol or name.
  bool is(std::string_view spelling) const { return text == spelling; }
};

/// Tokenizes `source` from `start`. Stops at the end, or at an unmatched `}`, which ends a query in
/// an interpolation. The last token, of kind `end`, marks where it stopped.
///
/// Throws `syntax_error`.
std::vector<token> tokenize(std::string_view source, std::size_t start = 0);

}  // namespace eddy::bloblang
