#pragma once

// The authentication methods that compare a fixed secret: API key and Basic.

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

// These read and prepare the keys once, so that no request has to.
std::shared_ptr<authenticator> make_authenticator(const api_key_settings& settings);
std::shared_ptr<authenticator> make_authenticator(const basic_settings& settings);

}  // namespace eddy::guards
