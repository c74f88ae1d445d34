#pragma once

#include "bloblang/syntax.hpp"

namespace eddy::bloblang {

enum class wanted_as : std::uint8_t {
  it_is,  ///< Assigned whole, so `content()` stays bytes.
  text,
  bytes,  ///< Hashed, encoded or decompressed, so even `content().string()` stays as it was sent.
};

/// `content()` gives the bytes that were sent, which a signature needs. This makes each call in
/// `query` whose result is used as text a call of `syntax::text_function`.
void read_body_as_used(syntax::node& query, wanted_as use);

/// The same for a mapping, in which `content()` is also followed through variables.
void read_body_as_used(std::vector<syntax::statement>& statements);

}  // namespace eddy::bloblang
