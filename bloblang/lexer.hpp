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
  /// As it is written in the source.
  std::string_view text;
  /// The number or the string that it stands for. A name stands for its own text.
  value content;
  /// Whether it touches the token before, as in `@name` and `items[0]`.
  bool attached = false;

  /// Whether this is that symbol or that name.
  bool is(std::string_view spelling) const { return text == spelling; }
};

/// Splits `source` from `start` up to its end or to a `}` that closes nothing, which is how a query
/// ends in an interpolation. The last token, of kind `end`, marks that place.
///
/// Throws `syntax_error`.
std::vector<token> tokenize(std::string_view source, std::size_t start = 0);

}  // namespace eddy::bloblang
