#include "plugins/lib/http_client/jwt_settings.hpp"

#include "core/base/read_file.hpp"
#include "core/crypto/jwt.hpp"
#include "plugins/lib/fields/config_value.hpp"

namespace eddy::http {

void jwt_settings::describe(config::spec<jwt_settings>& spec) {
  using self = jwt_settings;
  spec.field("enabled", &self::enabled, "Sends a token with each request.");
  spec.field("private_key_file", &self::private_key_file, "A PEM file, which is read at start.");
  spec.field("signing_method", &self::signing_method,
             "RS256 to RS512, PS256 to PS512, ES256 to ES512, or EdDSA.");
  spec.field("claims", &self::claims, "A map of the token's claims.");
  spec.field("headers", &self::headers,
             "A map of extra fields for the token's header, such as `kid`.");
  spec.require("", "needs private_key_file and signing_method", [](const self& s) {
    return !s.enabled || (!s.private_key_file.empty() && !s.signing_method.empty());
  });
  spec.require("claims", "expected a map",
               [](const self& s) { return !s.claims || s.claims->is_map(); });
  spec.require("headers", "expected a map",
               [](const self& s) { return !s.headers || s.headers->is_map(); });
  spec.warn("", "these settings have no effect; add enabled: true",
            [](const self& s) { return s.enabled || s.private_key_file.empty(); });
}

result<std::string> jwt_settings::authorization() const {
  const auto key = read_file(private_key_file).and_then([this](const std::string& pem) {
    return crypto::jwt_key::with_private_key(pem, signing_method);
  });
  if (!key) return fail(key.error());
  const auto content = claims ? fields::to_value(*claims) : value{value::object{}};
  return "Bearer " + key->sign(content, headers ? fields::to_value(*headers) : value{});
}

}  // namespace eddy::http
