#pragma once

#include "core/plugin/http_route.hpp"

/// The last changes that the request handler makes to a route's response. An archive writes its
/// record before the response is sent, so it needs to foresee them.
namespace eddy::actors {

/// Adds the guards' headers, the ID of an archived exchange, and the route's own headers.
void finish_response(const plugin::http_route& route, const exchange& call,
                     const header_block& from_guards, http_response& response);

/// Sets `call.preview_response` for a request that is about to enter the pipeline.
void offer_preview(const plugin::http_route& route, exchange& call, header_block from_guards);

/// Sets it for a request whose response no longer depends on the pipeline.
void offer_preview(exchange& call, http_response sent);

}  // namespace eddy::actors
