#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include <caf/actor.hpp>

#include "core/message/receipts.hpp"

namespace eddy::actors {

class shard;

struct reentry_point {
  /// Returns the component's actor, and may spawn it. Empty for a name that stands for several
  /// places.
  std::function<caf::actor()> actor;
  /// The branches below that actor that must not get the message.
  std::vector<branch_path> skipped;
};

/// By the name of the component that a dead letter names.
using reentry_points = std::map<std::string, reentry_point, std::less<>>;

/// Spawns an actor that passes each dead letter that is sent again to the component that its
/// `reentry_key` names. Flushes go to `start`, the first actor after the inputs.
caf::actor spawn_reentry(shard& home, reentry_points points, caf::actor start);

}  // namespace eddy::actors
