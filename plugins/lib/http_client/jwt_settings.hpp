#pragma once

#include <string>

#include "core/base/error.hpp"
#include "core/config/spec.hpp"

namespace eddy::http {

/// The `jwt` field: a token with fixed claims, which eddy signs and sends as a bearer token.
struct jwt_settings {
  bool enabled = false;
  std::string private_key_file;
  std::string signing_method;
  std::shared_ptr<const config::node> claims;
  std::shared_ptr<const config::node> headers;

  static void describe(config::spec<jwt_settings>& spec);

  /// Reads the key file and signs the token. Returns the value for the Authorization header.
  result<std::string> authorization() const;
};

}  // namespace eddy::http
