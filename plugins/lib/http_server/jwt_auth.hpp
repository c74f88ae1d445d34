#pragma once

#include "core/config/spec.hpp"
#include "plugins/lib/fields/tls_settings.hpp"
#include "plugins/lib/http_server/auth.hpp"

namespace eddy::guards {

struct jwt_settings {
  std::string secret;
  std::string public_key;
  std::string public_key_file;
  std::string jwks_url;
  std::string issuer;
  std::string audience;
  duration leeway{};
  bool require_exp = true;
  duration refresh_interval = std::chrono::minutes{5};
  fields::tls_settings tls;
  named_values claims_to_headers;

  static void describe(config::spec<jwt_settings>& spec);

  /// Whether the keys come from an identity provider.
  bool fetches_keys() const {
    return secret.empty() && public_key.empty() && public_key_file.empty();
  }
};

result<std::shared_ptr<authenticator>> make_authenticator(const jwt_settings& settings);

}  // namespace eddy::guards
