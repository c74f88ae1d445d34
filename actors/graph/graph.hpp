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
  struct alignas(64) shard_counter {
    usage_counter count;
  };

  /// Each is called on a source's shard, once that has ended.
  struct listeners {
    std::function<void()> source_finished;
    std::function<void(std::size_t index)> backlog_finished;
  };

  /// Spawns from the output backwards, since each actor needs the one that it sends to.
  graph(runtime& shards, const plugin::pipeline_plan& plan,
        const std::shared_ptr<const plugin::pipeline_context>& context, const listeners& tell_of);

  std::vector<http_entry> routes;
  std::vector<caf::actor> sources;
  /// The sources of what components have stored. None feeds a later one.
  std::vector<caf::actor> backlogs;
  std::vector<caf::actor> buffer_stages;
  std::vector<caf::actor> all;
  usage_counter opening;
  std::vector<shard_counter> unfinished;
  /// As `unfinished`, for what comes from the backlogs.
  usage_counter resumed;
};

}  // namespace eddy::actors
