#pragma once

#include <optional>
#include <string_view>

#include "core/base/error.hpp"
#include "core/http/header_block.hpp"

namespace eddy::guards {

inline constexpr const char* authorization = "Authorization";
inline constexpr const char* bearer_challenge = R"(Bearer realm="restricted")";
/// This is what tells an OAuth client to fetch a new token (RFC 6750, 3.1).
inline constexpr const char* invalid_token_challenge =
    R"(Bearer realm="restricted", error="invalid_token")";

/// A repeat is refused, since an upstream might act on the one that was not checked.
result<std::string_view> single_value(const header_block& headers, std::string_view name);

/// What follows the scheme in `Bearer abc`.
std::optional<std::string_view> after_scheme(std::string_view text, std::string_view scheme);

/// The same, of the Authorization header.
result<std::string_view> credentials_of(const header_block& headers, std::string_view scheme);

}  // namespace eddy::guards
