#pragma once

#include <functional>
#include <mutex>
#include <vector>

#include <caf/actor.hpp>

#include "actors/protocol.hpp"

namespace eddy::actors {

/// The actors of one component, at most one on each shard. Each is spawned when it is first needed,
/// so an idle component costs next to nothing on the other shards.
class per_shard {
 public:
  using spawner = std::function<caf::actor(std::size_t shard)>;

  per_shard(std::size_t shards, spawner spawn) : spawn_{std::move(spawn)}, actors_(shards) {}

  /// Safe from any thread, since any shard may be the first to need a component that exists once.
  const caf::actor& on(std::size_t shard) {
    // Only a first use comes here, and not each message, so one lock serves all components.
    static std::recursive_mutex spawning;
    const std::lock_guard lock{spawning};
    if (!actors_[shard]) actors_[shard] = spawn_(shard);
    return actors_[shard];
  }

  void stop_all() const {
    for (const auto& actor : actors_) {
      if (actor) tell(actor, stop{});
    }
  }

 private:
  spawner spawn_;
  std::vector<caf::actor> actors_;
};

}  // namespace eddy::actors
