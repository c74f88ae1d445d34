#pragma once

#include <memory>

#include "net/http_pool.hpp"

namespace eddy::net {

/// Sends one request on an open connection and reads its answer, both at once, since a server may
/// answer before it has read everything. `recycle` is called if the connection can carry another.
future<tl::expected<http_response, call_failure>> call_on(
    std::shared_ptr<stream> connection, const origin& server,
    std::shared_ptr<const upstream_request> request, call_terms terms, const policy& rules,
    std::function<void(std::shared_ptr<stream>)> recycle);

}  // namespace eddy::net
