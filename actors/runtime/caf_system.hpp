#pragma once

#include <caf/actor_system_config.hpp>

namespace eddy::actors {

/// Configures CAF to start no thread and keep no clock, since shards run all actors and timers.
/// Otherwise each actor's end would wake CAF's clock thread, and each turn would read the time.
struct threadless_config : caf::actor_system_config {
  threadless_config();
};

}  // namespace eddy::actors
