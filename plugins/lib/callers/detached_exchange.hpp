#pragma once

#include <memory>
#include <optional>
#include <span>

#include "core/message/delivery.hpp"

/// Exchanges for work that must not depend on a caller, who may hang up or be on another shard.
namespace eddy::callers {

/// Returns a new exchange with the ID, deadline and retry settings of `original`. It has no request
/// and no link to the caller. It keeps the pipeline alive.
std::shared_ptr<exchange> detached_exchange_for(const exchange& original);

/// Moves each message to a new exchange that has the message's own ID and request, and the deadline
/// and retry settings of `like`. These exchanges do not keep the pipeline alive. Without a `lane`,
/// each message keeps its own. A message stays in its recording only if `like` is observed.
void detach(std::span<message> messages, const exchange& like,
            std::optional<std::uint64_t> lane = std::nullopt);

}  // namespace eddy::callers
