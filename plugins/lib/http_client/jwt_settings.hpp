#pragma once

#include <string>

#include "core/base/error.hpp"
#include "core/config/spec.hpp"

namespace eddy::http {

/// The field `jwt`: a token of fixed claims, signed by eddy and sent as Bearer.
struct jwt_settings {
  bool enabled = false;
  std::string private_key_file;
  std::string signing_method;
  config::node claims;
  config::node headers;

  static void describe(config::spec<jwt_settings>& spec);

  /// The value of an Authorization header. It reads the key's file.
  result<std::string> authorization() const;
};

}  // namespace eddy::http
