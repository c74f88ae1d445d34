#pragma once

#include <memory>

#include "core/async/future.hpp"
#include "core/async/scheduler.hpp"
#include "core/message/delivery.hpp"

namespace eddy::response_stage {

/// Compresses the response, if its caller accepts that and it is worth doing.
future<void> compress(response& answer, const exchange& origin, scheduler& loop);

/// Returns a stream of the body without its Content-Encoding.
result<std::shared_ptr<const payload>> decoding(std::shared_ptr<const payload> body);

}  // namespace eddy::response_stage
