#pragma once

#include <string>

#include "core/config/spec.hpp"

namespace eddy::http {

/// A way of logging in that eddy lacks.
struct lacking_login {};

/// Bento's client fields that eddy lacks. Generated configs list them all, switched off, and so
/// they are accepted in that state.
struct lacking_features {
  lacking_login oauth;
  lacking_login digest_auth;
  lacking_login negotiate;
  std::string proxy_url;
  config::node transport;

  static void describe(config::spec<lacking_features>& spec);
};

}  // namespace eddy::http

template <>
struct eddy::config::codec<eddy::http::lacking_login> {
  static value_type type() { return codec<node>::type(); }
  static bool read(const node& source, http::lacking_login& out, context& ctx);
};
