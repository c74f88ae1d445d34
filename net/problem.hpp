#pragma once

#include <string_view>

#include "core/error.hpp"
#include "core/exchange.hpp"
#include "core/http_response.hpp"

namespace eddy::net {

/// The status that tells a caller of this fault.
unsigned status_for(fault kind);

/// One of eddy's own errors, as RFC 9457 lays out. A 5xx keeps `detail` to itself.
[[gnu::cold]] http_response problem(unsigned status, std::string_view detail, const request_id& id);

}  // namespace eddy::net
