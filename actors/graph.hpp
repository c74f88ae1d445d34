#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include <caf/actor.hpp>

#include "actors/pipeline.hpp"
#include "core/plugin/input.hpp"

namespace eddy::actors {

/// An actor for each shard, by index.
using per_shard = std::vector<caf::actor>;

/// A pipeline's actors.
struct graph {
  struct http_entry {
    plugin::identity id;
    std::shared_ptr<const plugin::http_route> route;
    per_shard entries;
  };
  /// On a cache line of its own, since every request on its shard counts here.
  struct alignas(64) shard_tally {
    tally count;
  };

  /// Spawns from the output backwards, since each actor needs the one that it sends to.
  graph(runtime& shards, const blueprint& plan,
        const std::shared_ptr<const plugin::pipeline_context>& context,
        const std::function<void()>& on_source_finished);

  std::vector<http_entry> routes;
  std::vector<caf::actor> sources;
  std::vector<caf::actor> all;
  tally opening;
  std::vector<shard_tally> unfinished;
};

}  // namespace eddy::actors
