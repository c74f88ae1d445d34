#pragma once

// Reading credentials from request headers.

#include <optional>
#include <string_view>

#include "core/base/error.hpp"
#include "core/http/header_block.hpp"

namespace eddy::guards {

inline constexpr const char* authorization = "Authorization";
inline constexpr const char* bearer_challenge = R"(Bearer realm="restricted")";
/// This challenge tells an OAuth client to fetch a new token (RFC 6750, 3.1).
inline constexpr const char* invalid_token_challenge =
    R"(Bearer realm="restricted", error="invalid_token")";

/// Returns a header's value. Fails if the header is missing or repeated, because an upstream might
/// act on the copy that was not checked.
result<std::string_view> single_value(const header_block& headers, std::string_view name);

/// Returns what follows `scheme`, such as `abc` in `Bearer abc`. Returns nothing for another
/// scheme.
std::optional<std::string_view> after_scheme(std::string_view text, std::string_view scheme);

/// Returns what follows `scheme` in the single Authorization header.
result<std::string_view> credentials_of(const header_block& headers, std::string_view scheme);

}  // namespace eddy::guards
