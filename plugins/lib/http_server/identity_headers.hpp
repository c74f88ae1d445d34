#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/http/http_request.hpp"

/// The request headers in which a guard tells the upstream who the caller is.
namespace eddy::guards {

/// Replaces the request's headers of these `names` with `values`, which may lack some of them.
void set_identity(std::span<const std::string> names, const header_block& values,
                  http_request& request);

/// Returns an error message if a name is malformed, or says how the request is framed or routed.
std::optional<std::string> check_identity_headers(std::span<const std::string> names);

}  // namespace eddy::guards
