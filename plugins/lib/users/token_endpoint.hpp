#pragma once

#include <memory>

#include "core/plugin/input.hpp"

namespace eddy::users {

class directory;

inline constexpr const char* token_endpoint_type = "oauth_token";

/// A route that gives API users their access tokens, by OAuth 2's client credentials grant
/// (RFC 6749, 4.4). It answers every request itself, and holds nothing of any one pipeline.
plugin::input_plan token_endpoint(std::shared_ptr<directory> user_directory,
                                  const plugin::listen_settings& listener,
                                  const config::node& written);

}  // namespace eddy::users
