#pragma once

#include <string_view>

#include "core/base/error.hpp"
#include "core/http/http_response.hpp"
#include "core/message/exchange.hpp"
#include "core/plugin/host.hpp"

namespace eddy::net {

/// The status that tells a caller of this fault.
unsigned status_for(fault kind);

/// One of eddy's own errors, as RFC 9457 lays out. A 5xx keeps `detail` to itself.
[[gnu::cold]] http_response problem(unsigned status, std::string_view detail, const request_id& id);

/// The `problem` that tells a caller of `cause`, which for a 5xx goes to the log of `input`
/// instead.
[[gnu::cold]] http_response failure_reply(const error& cause, const exchange& call,
                                          const plugin::host& input);

/// The same, with another status than the kind of fault gives.
[[gnu::cold]] http_response failure_reply(unsigned status, const error& cause, const exchange& call,
                                          const plugin::host& input);

}  // namespace eddy::net
