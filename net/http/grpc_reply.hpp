#pragma once

#include <memory>
#include <optional>

#include "core/http/grpc.hpp"
#include "core/http/http_response.hpp"

namespace eddy::net {

/// Rewrites a response of eddy's own for a gRPC caller. An error becomes a gRPC status, and an
/// empty success becomes an empty message. Any other response is left as it is.
void translate_for_grpc(http_response& response);

}  // namespace eddy::net
