#pragma once

#include <caf/actor_system_config.hpp>

namespace eddy::actors {

/// Configures CAF to start no thread and keep no clock, since the shards run all actors and timers.
/// With the defaults, every actor that ends would wake CAF's clock thread, and every actor that
/// runs would read the time.
struct threadless_config : caf::actor_system_config {
  threadless_config();
};

}  // namespace eddy::actors
