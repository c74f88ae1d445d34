#pragma once

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <vector>

#include <caf/actor.hpp>

#include "actors/backlog.hpp"
#include "actors/graph/per_shard.hpp"
#include "actors/graph/pipeline.hpp"
#include "core/plugin/http_route.hpp"

namespace eddy::actors {

/// The shard on which a route's actors are spawned with the pipeline, so that a component that
/// cannot open stops the start, and health checks need no request. It is the last shard, since the
/// first also accepts connections. Other shards spawn theirs for the route's first request, and so
/// does this one for components that `opens_on_demand`.
inline std::size_t starting_shard(const runtime& shards) { return shards.size() - 1; }

/// The actors of one pipeline, spawned and linked from its plan.
struct graph {
  struct http_entry {
    per_shard* entries;
    /// Null unless the route has a `refusal_archive`.
    per_shard* refusals;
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

  /// Links from the output backwards, since each actor needs a handle to the next. `plan` must
  /// outlive the graph, because most actors are spawned later.
  graph(runtime& shards, const plugin::pipeline_plan& plan,
        const std::shared_ptr<const plugin::pipeline_context>& context,
        const end_callbacks& callbacks);

  /// Returns the placement of a new actor, which counts in `opening`.
  placement place(std::size_t shard);

  std::map<const plugin::http_route*, http_entry> routes;
  std::vector<caf::actor> sources;
  /// The sources that read stored messages back. A backlog can only feed one that is earlier here.
  std::vector<backlog> backlogs;
  /// Whether a component stores messages in a journal.
  bool stores = false;
  std::vector<caf::actor> buffer_stages;
  /// All actors but the sources and the backlogs.
  std::deque<per_shard> components;
  /// Plans that the spawners need, and that the pipeline's plan does not hold.
  std::list<plugin::processor_plan> added_stages;
  std::list<plugin::output_plan> added_outputs;
  /// Counts the plugins that are still being opened.
  usage_counter opening;
  /// Counts the exchanges in the pipeline, by shard.
  std::vector<shard_counter> unfinished;
  /// Counts the exchanges that came from the backlogs.
  usage_counter resumed;

 private:
  runtime* shards_;
  std::shared_ptr<const plugin::pipeline_context> context_;
};

}  // namespace eddy::actors
