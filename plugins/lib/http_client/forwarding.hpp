#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/message/message.hpp"
#include "plugins/lib/http_client/address_range.hpp"
#include "plugins/lib/http_client/key_filter.hpp"

/// What a gateway does to a request that it passes on (RFC 9110, section 7).
namespace eddy::http {

/// A raw path without `prefix`, or all of it if it starts otherwise.
std::string without_prefix(std::string_view path, std::string_view prefix);

/// The caller's raw path and query, without `strip_prefix`, after those of `base`.
std::string forwarded_target(std::string_view base, const http_request& request,
                             std::string_view strip_prefix);

/// The caller's end-to-end headers as the pipeline left them, with those that a gateway adds.
/// Content-Type and Content-Encoding describe `body`. It fails on a request that is in a loop.
/// A header that a processor extracts is left out, unless this service `own_extracts` it itself.
result<header_block> forwarded_headers(const message& outgoing, const payload& body,
                                       std::span<const address_range> trusted_proxies,
                                       const key_filter* own_extracts);

/// Whether a TRACE or OPTIONS may travel no further.
bool is_final_recipient(const http_request& request);

}  // namespace eddy::http
