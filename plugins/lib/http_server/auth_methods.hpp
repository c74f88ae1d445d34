#pragma once

// The authentication methods of the `auth` field: API key, Basic, HMAC and JWT.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/time.hpp"
#include "core/crypto/hashing.hpp"
#include "core/http/http_request.hpp"
#include "plugins/lib/http_server/auth.hpp"

namespace eddy::guards {

struct api_key_settings {
  std::string header = "X-Api-Key";
  std::vector<std::string> keys;
};

struct basic_settings {
  std::string username;
  std::string password;
  named_values users;
  std::string realm = "restricted";
};

enum class signature_scheme : std::uint8_t { body, stripe };
enum class signature_encoding : std::uint8_t { hex, base64 };

struct hmac_settings {
  std::string secret;
  signature_scheme scheme = signature_scheme::body;
  std::optional<std::string> header;
  crypto::hash algorithm = crypto::hash::sha256;
  std::string prefix;
  signature_encoding encoding = signature_encoding::hex;
  std::optional<duration> tolerance;
};

struct jwt_settings {
  std::string secret;
  std::string public_key;
  std::string public_key_file;
  std::string issuer;
  std::string audience;
  duration leeway{};
  bool require_exp = true;
};

// These read and prepare the keys once, so that no request has to.
std::shared_ptr<authenticator> make_authenticator(const api_key_settings& settings);
std::shared_ptr<authenticator> make_authenticator(const basic_settings& settings);
std::shared_ptr<authenticator> make_authenticator(const hmac_settings& settings);
result<std::shared_ptr<authenticator>> make_authenticator(const jwt_settings& settings);

}  // namespace eddy::guards
