#pragma once

#include <caf/actor.hpp>

namespace eddy::actors {

class shard;

/// Spawns an actor that buffers streamed bodies, and then passes each `deliver` to `next` on
/// another shard. A stream can only be read on the shard that made it.
caf::actor spawn_collector(shard& home, caf::actor next);

}  // namespace eddy::actors
