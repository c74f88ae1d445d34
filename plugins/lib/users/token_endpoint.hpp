#pragma once

#include <memory>

#include "core/plugin/input.hpp"
#include "core/plugin/listen_settings.hpp"

namespace eddy::users {

class directory;

inline constexpr const char* token_endpoint_type = "oauth_token";

/// Plans the route that issues access tokens to API users, by the OAuth 2 client credentials grant
/// (RFC 6749, 4.4). The route responds to every request itself, and holds no pipeline's state.
plugin::input_plan token_endpoint(std::shared_ptr<directory> user_directory,
                                  const plugin::listen_settings& listener,
                                  const config::node& written);

}  // namespace eddy::users
