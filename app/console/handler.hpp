#pragma once

#include <optional>

#include "core/http/http_request.hpp"
#include "core/http/http_response.hpp"

namespace eddy::app {

/// Answers a GET or HEAD of one of the console's files, and returns nothing for any other request.
/// The files hold no data, so they need no token.
std::optional<http_response> console_response(const http_request& request);

}  // namespace eddy::app
