#pragma once

#include <functional>
#include <optional>

#include <caf/actor.hpp>

#include "core/base/error.hpp"
#include "core/message/exchange.hpp"

namespace eddy::actors {

class shard;

/// Spawns an actor that passes each delivery to `next`, or fails it with the error that `admit`
/// returns. It stands behind each route of a pipeline that has a journal.
caf::actor spawn_gate(shard& home, std::function<std::optional<error>(const exchange&)> admit,
                      caf::actor next);

}  // namespace eddy::actors
