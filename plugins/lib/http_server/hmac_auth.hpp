#pragma once

#include "core/config/spec.hpp"
#include "core/crypto/hashing.hpp"
#include "plugins/lib/http_server/auth.hpp"

namespace eddy::guards {

enum class signature_scheme : std::uint8_t { body, stripe, standard_webhooks, slack };
enum class signature_encoding : std::uint8_t { hex, base64 };

struct hmac_settings {
  std::string secret;
  signature_scheme scheme = signature_scheme::body;
  std::optional<std::string> header;
  crypto::hash algorithm = crypto::hash::sha256;
  std::string prefix;
  signature_encoding encoding = signature_encoding::hex;
  std::optional<duration> tolerance;

  static void describe(config::spec<hmac_settings>& spec);
};

std::shared_ptr<authenticator> make_authenticator(const hmac_settings& settings);

}  // namespace eddy::guards
