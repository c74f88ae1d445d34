#pragma once

#include <caf/actor.hpp>

namespace eddy::actors {

class shard;

/// Passes each `deliver` on to an actor on another shard, once its bodies are in memory.
/// A stream can only be read on the shard that made it.
caf::actor spawn_collector(shard& home, caf::actor next);

}  // namespace eddy::actors
