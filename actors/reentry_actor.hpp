#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include <caf/actor.hpp>

#include "core/runtime/component_index.hpp"

namespace eddy::actors {

class shard;

/// By a component's name: returns its actor, and may spawn it. Empty for a name that stands for
/// several places.
using reentry_points = std::map<std::string, std::function<caf::actor()>, std::less<>>;

/// Spawns an actor that passes each dead letter that is sent again to the component that its
/// `reentry_key` names. Flushes go to `start`, the first actor after the inputs.
caf::actor spawn_reentry(shard& home, reentry_points points,
                         std::shared_ptr<plugin::component_index> components, caf::actor start);

}  // namespace eddy::actors
