#pragma once

#include "plugins/lib/http_client/request_builder.hpp"

namespace eddy::http {

/// Rewrites Location and Content-Location in the answer to a forwarded request, so that they name
/// the path that the caller would ask for, and not the upstream's address or path.
void rewrite_locations(header_block& headers, const client_settings& settings,
                       const http_request& caller, const outgoing_request& sent);

}  // namespace eddy::http
