#pragma once

#include <memory>

#include "core/async/future.hpp"
#include "core/async/scheduler.hpp"
#include "core/http/http_response.hpp"
#include "core/message/delivery.hpp"

namespace eddy::response_stage {

/// Compresses the response, if its caller accepts that and it is worth doing.
future<void> compress(response& answer, const exchange& origin, scheduler& loop);

/// Returns a stream of the body without its Content-Encoding.
result<std::shared_ptr<const payload>> decoding(std::shared_ptr<const payload> body);

/// Undoes the Content-Encoding of a response that was made for another request, unless this
/// request's Accept-Encoding allows it. A coding that eddy does not know stays.
void decode_unless_accepted(http_response& response, const header_block& request_headers);

}  // namespace eddy::response_stage
