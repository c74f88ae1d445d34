#pragma once

#include <algorithm>

#include "bloblang/config.hpp"
#include "core/base/text.hpp"

namespace eddy::fields {

/// A query whose result groups requests, as in `hash_on` and a rate limit's `key`.
struct key_query : bloblang::mapping {};

}  // namespace eddy::fields

template <>
struct eddy::config::codec<eddy::fields::key_query> {
  static value_type type() { return codec<bloblang::mapping>::type(); }

  static bool read(const node& source, fields::key_query& out, context& ctx) {
    // Bloblang reads a bare word as a field of the body, so every key would silently be null.
    const auto in_word = [](char c) { return c == '_' || ascii_lower(c) != ascii_upper(c); };
    if (!source.text.empty() && std::ranges::all_of(source.text, in_word)) {
      return ctx.mismatch(source, "a query", "write client_ip(), header(\"NAME\") or this.FIELD");
    }
    return codec<bloblang::mapping>::read(source, out, ctx);
  }
};
