#pragma once

#include <functional>
#include <memory>
#include <vector>

#include <caf/actor.hpp>

#include "actors/graph/pipeline.hpp"
#include "core/plugin/input.hpp"

namespace eddy::actors {

/// An actor for each shard, by index.
using per_shard = std::vector<caf::actor>;

/// A pipeline's actors.
struct graph {
  struct http_entry {
    std::shared_ptr<const plugin::http_route> route;
    per_shard entries;
  };
  /// On a cache line of its own, since every request on its shard counts here.
  struct alignas(64) shard_tally {
    tally count;
  };

  /// Each is called on a source's shard, once that has ended.
  struct listeners {
    std::function<void()> source_finished;
    std::function<void(std::size_t index)> backlog_finished;
  };

  /// Spawns from the output backwards, since each actor needs the one that it sends to.
  graph(runtime& shards, const plugin::blueprint& plan,
        const std::shared_ptr<const plugin::pipeline_context>& context, const listeners& tell_of);

  std::vector<http_entry> routes;
  std::vector<caf::actor> sources;
  /// The sources of what components have stored. None feeds a later one.
  std::vector<caf::actor> backlogs;
  std::vector<caf::actor> relays;
  std::vector<caf::actor> all;
  tally opening;
  std::vector<shard_tally> unfinished;
  /// As `unfinished`, for what comes from the backlogs.
  tally resumed;
};

}  // namespace eddy::actors
