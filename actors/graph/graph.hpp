#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include <caf/actor.hpp>

#include "actors/graph/pipeline.hpp"
#include "core/plugin/http_route.hpp"

namespace eddy::actors {

/// One actor for each shard, indexed by shard.
using per_shard = std::vector<caf::actor>;

/// The actors of one pipeline, spawned and linked from its plan.
struct graph {
  struct http_entry {
    per_shard entries;
    /// Empty unless the route has a `refusal_archive`.
    per_shard refusals;
  };
  /// Has a cache line to itself, since every request on the shard updates it.
  struct alignas(64) shard_counter {
    usage_counter count;
  };

  /// Each is called on a source's shard, once that source has ended.
  struct end_callbacks {
    std::function<void()> source_finished;
    std::function<void(std::size_t index)> backlog_finished;
  };

  /// Spawns from the output backwards, since each actor needs a handle to the next.
  graph(runtime& shards, const plugin::pipeline_plan& plan,
        const std::shared_ptr<const plugin::pipeline_context>& context,
        const end_callbacks& callbacks);

  std::map<const plugin::http_route*, http_entry> routes;
  std::vector<caf::actor> sources;
  /// The sources that read stored messages back. A backlog can only feed one that is earlier here.
  std::vector<caf::actor> backlogs;
  /// Whether a component stores messages in a journal.
  bool stores = false;
  std::vector<caf::actor> buffer_stages;
  std::vector<caf::actor> all;
  /// Counts the plugins that are still being opened.
  usage_counter opening;
  /// Counts the exchanges in the pipeline, by shard.
  std::vector<shard_counter> unfinished;
  /// Counts the exchanges that came from the backlogs.
  usage_counter resumed;
};

}  // namespace eddy::actors
