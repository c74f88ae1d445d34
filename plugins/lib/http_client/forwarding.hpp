#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/http/address_range.hpp"
#include "core/message/message.hpp"
#include "plugins/lib/http_client/key_filter.hpp"

/// How a gateway changes a request that it forwards (RFC 9110, section 7).
namespace eddy::http {

/// Removes `prefix` from a percent-encoded path. Returns the whole path if the prefix does not
/// match.
std::string without_prefix(std::string_view path, std::string_view prefix);

/// Appends the path of `rest` to that of `base`, and its query to the query of `base`.
std::string join_targets(std::string_view base, std::string_view rest);

/// Appends the request's query to `target`.
std::string with_query_of(const http_request& request, std::string_view target);

/// Appends the caller's raw path, less `strip_prefix`, to the path of `base`, and the caller's
/// query to the query of `base`.
std::string forwarded_target(std::string_view base, const http_request& request,
                             std::string_view strip_prefix);

/// Returns the caller's end-to-end headers with the pipeline's edits, plus Via, X-Forwarded-* and
/// X-Request-Id. Content-Type and Content-Encoding describe `body`. Fails if the request is being
/// forwarded in a loop.
///
/// A header that some processor extracts from its responses is dropped, so that a caller cannot
/// spoof it. The exception is a header named by `own_extracts`, the calling processor's own filter.
result<header_block> forwarded_headers(const message& outgoing, const payload& body,
                                       std::span<const address_range> trusted_proxies,
                                       const key_filter* own_extracts);

/// Whether the request is a TRACE or OPTIONS with `Max-Forwards: 0`, which must not be forwarded.
bool is_final_recipient(const http_request& request);

}  // namespace eddy::http
