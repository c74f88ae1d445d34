#pragma once

#include <map>
#include <string>

#include <caf/actor.hpp>

namespace eddy::actors {

class shard;

/// The actor of each component, by name. Null for a name that stands for several places.
using reentry_points = std::map<std::string, caf::actor, std::less<>>;

/// Spawns an actor that passes each dead letter that is sent again to the component that its
/// `reentry_key` names. Flushes go to `start`, the first actor after the inputs.
caf::actor spawn_reentry(shard& home, reentry_points points, caf::actor start);

}  // namespace eddy::actors
