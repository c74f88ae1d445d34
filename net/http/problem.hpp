#pragma once

#include <string_view>

#include "core/base/error.hpp"
#include "core/http/http_response.hpp"
#include "core/message/exchange.hpp"
#include "core/plugin/host.hpp"

namespace eddy::net {

inline constexpr const char* problem_type = "application/problem+json";

/// The HTTP status for a kind of failure.
unsigned status_for(fault kind);

/// An error response of eddy's own, in the format of RFC 9457. A 5xx leaves `detail` out.
[[gnu::cold]] http_response problem(unsigned status, std::string_view detail, const request_id& id);

/// Logs `cause` for `input`, and returns the `problem` for it. The reason for a 5xx is only logged.
[[gnu::cold]] http_response failure_reply(const error& cause, const exchange& call,
                                          const plugin::host& input);

/// The same, with an explicit status.
[[gnu::cold]] http_response failure_reply(unsigned status, const error& cause, const exchange& call,
                                          const plugin::host& input);

}  // namespace eddy::net
