#pragma once

#include "plugins/lib/http_client/request_builder.hpp"

namespace eddy::http {

/// Rewrites Location and Content-Location in the response to a forwarded request, like nginx's
/// `proxy_redirect`. The upstream's address and path become the path that the caller would request.
void rewrite_locations(header_block& headers, const client_settings& settings,
                       const http_request& caller, const outgoing_request& sent);

}  // namespace eddy::http
