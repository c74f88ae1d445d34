#pragma once

#include <memory>

#include "plugins/lib/http_server/auth.hpp"

namespace eddy::users {

class directory;

inline constexpr const char* api_key_header = "X-Api-Key";

/// Admits an API user by an access token, by its secret in `X-Api-Key`, or by Basic.
guards::auth_ref make_user_auth(std::shared_ptr<const directory> user_directory);

}  // namespace eddy::users
