#pragma once

#include <span>

#include <nghttp2/nghttp2.h>

#include "net/http2/session.hpp"

namespace eddy::net::http2 {

/// Returns the fields as nghttp2 takes them, without those that HTTP/2 forbids. A request's Host
/// is left to `:authority`. The result views `head`, and is valid until the next call.
std::span<const nghttp2_nv> field_list(const outgoing_head& head, bool is_request);

}  // namespace eddy::net::http2
