#pragma once

#include <memory>

#include "core/message/delivery.hpp"

namespace eddy::callers {

/// Another exchange with the ID and the manner of `original`, but no tie to its caller, who may be
/// on another shard or leave. It has no request, and keeps the pipeline alive.
std::shared_ptr<exchange> detached_exchange_for(const exchange& original);

/// Moves each message to an exchange of the manner of `like` with the message's own ID and request.
/// These do not keep the pipeline alive.
void detach(batch& messages, const exchange& like);

}  // namespace eddy::callers
