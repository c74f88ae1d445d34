#pragma once

#include <functional>
#include <optional>

#include <caf/actor.hpp>

#include "core/base/error.hpp"
#include "core/message/exchange.hpp"

namespace eddy::actors {

class shard;

/// Passes deliveries on to `next`, unless `admit` gives a reason not to.
caf::actor spawn_gate(shard& home, std::function<std::optional<error>(const exchange&)> admit,
                      caf::actor next);

}  // namespace eddy::actors
