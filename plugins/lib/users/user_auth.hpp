#pragma once

#include <memory>

#include "plugins/lib/http_server/auth.hpp"

namespace eddy::users {

class directory;

inline constexpr const char* api_key_header = "X-Api-Key";

/// Returns an authenticator that accepts an API user's access token, its secret in `X-Api-Key`, or
/// its ID and secret by HTTP Basic.
guards::auth_methods make_user_auth(std::shared_ptr<const directory> user_directory);

}  // namespace eddy::users
