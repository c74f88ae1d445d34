#pragma once

#include <memory>

#include "core/plugin/host.hpp"
#include "net/http/http_pool.hpp"

namespace eddy::guards {

/// Sends a GET for a guard, and returns the response with its whole body.
future<result<http_response>> get_whole(net::http_pool& pool, net::url address,
                                        header_block headers, duration timeout,
                                        const plugin::host& here);

}  // namespace eddy::guards
