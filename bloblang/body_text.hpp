#pragma once

#include "bloblang/syntax.hpp"

namespace eddy::bloblang {

/// How a query's result is used. This decides whether a `content()` in it is converted to UTF-8.
enum class wanted_as : std::uint8_t {
  it_is,  ///< Assigned whole, so `content()` stays bytes.
  text,
  bytes,  ///< Hashed, encoded or decompressed, so even `content().string()` stays as it was sent.
};

/// Rewrites each `content()` in `query` whose result is used as text to `syntax::text_function`,
/// which converts the charset. Other calls still return the bytes as sent, which a signature needs.
void read_body_as_used(syntax::node& query, wanted_as use);

/// Does the same for a mapping, and also follows `content()` through variables.
void read_body_as_used(std::vector<syntax::statement>& statements);

}  // namespace eddy::bloblang
