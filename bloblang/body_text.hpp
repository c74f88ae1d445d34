#pragma once

#include "bloblang/syntax.hpp"

namespace eddy::bloblang {

/// How a query's result is used. This decides whether a `content()` in it is converted to UTF-8.
enum class used_as : std::uint8_t {
  unchanged,  ///< Assigned whole, so `content()` stays bytes.
  text,
  bytes,  ///< Hashed, encoded or decompressed, so even `content().string()` stays as it was sent.
};

/// Rewrites each `content()` in `query` whose result is used as text to `syntax::text_function`,
/// which converts the charset. Other calls still return the bytes as sent, which a signature needs.
void mark_text_uses(syntax::node& query, used_as use);

/// Does the same for a mapping, and also follows `content()` through variables.
void mark_text_uses(std::vector<syntax::statement>& statements);

}  // namespace eddy::bloblang
