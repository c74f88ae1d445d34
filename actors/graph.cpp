#include "actors/graph.hpp"

#include <algorithm>
#include <ranges>

#include "actors/collector_actor.hpp"
#include "actors/output_actor.hpp"
#include "actors/source_actor.hpp"
#include "actors/stage_actor.hpp"
#include "core/plugin/output.hpp"

namespace eddy::actors {
namespace {

bool is_source(const plugin::input_plan& plan) {
  return dynamic_cast<const plugin::source*>(plan.prototype.get()) != nullptr;
}

bool has_source(const plugin::input_plan& plan) {
  return is_source(plan) || std::ranges::any_of(plan.prototype->children(), [](const auto* child) {
           return has_source(*child);
         });
}

struct spawner {
  runtime& shards;
  const std::shared_ptr<const plugin::pipeline_context>& context;
  const std::function<void()>& on_source_finished;
  graph& made;
  per_shard dead_letters;
  std::size_t singles = 0;

  placement on(std::size_t index) {
    return {&shards[index], context, std::make_shared<tally::share>(made.opening.take())};
  }

  caf::actor keep(caf::actor spawned) { return made.all.emplace_back(std::move(spawned)); }

  /// Spreads the components that exist once over the shards, from the last, as the first listens.
  std::size_t shard_for_single() { return shards.size() - 1 - (singles++ % shards.size()); }

  per_shard stages(const std::vector<plugin::processor_plan>& plans, per_shard next) {
    for (const auto& plan : plans | std::views::reverse) {
      for (std::size_t i = 0; i < next.size(); ++i)
        next[i] = keep(spawn_stage(on(i), plan, next[i]));
    }
    return next;
  }

  per_shard output(const plugin::output_plan& plan) {
    std::vector<per_shard> children;
    for (const auto* child : plan.prototype->children()) children.push_back(output(*child));
    const auto spawn_on = [&](std::size_t index) {
      std::vector<caf::actor> nearby;
      nearby.reserve(children.size());
      for (const auto& child : children) nearby.push_back(child[index]);
      return keep(spawn_output(on(index), plan, std::move(nearby),
                               dead_letters.empty() ? caf::actor{} : dead_letters[index]));
    };
    per_shard spawned(shards.size());
    if (plan.prototype->traits().once) {
      const auto home = shard_for_single();
      spawned[home] = spawn_on(home);
      for (std::size_t i = 0; i < spawned.size(); ++i) {
        if (i != home) spawned[i] = keep(spawn_collector(shards[i], spawned[home]));
      }
    } else {
      for (std::size_t i = 0; i < spawned.size(); ++i) spawned[i] = spawn_on(i);
    }
    return stages(plan.processors, std::move(spawned));
  }

  void input(const plugin::input_plan& plan, per_shard next) {
    next = stages(plan.processors, std::move(next));
    if (auto route = std::dynamic_pointer_cast<const plugin::http_route>(plan.prototype)) {
      made.routes.push_back({plan.id, std::move(route), std::move(next)});
    } else if (is_source(plan)) {
      const auto index = shard_for_single();
      made.sources.push_back(keep(spawn_source(
          on(index), plan,
          {next[index], dead_letters[index], &made.unfinished[index].count, on_source_finished})));
    } else {
      for (const auto* child : plan.prototype->children()) input(*child, next);
    }
  }
};

}  // namespace

graph::graph(runtime& shards, const blueprint& plan,
             const std::shared_ptr<const plugin::pipeline_context>& context,
             const std::function<void()>& on_source_finished)
    : unfinished(shards.size()) {
  spawner spawn{shards, context, on_source_finished, *this};
  if (has_source(plan.input)) spawn.dead_letters = spawn.output(plan.dead_letters);
  spawn.input(plan.input, spawn.stages(plan.processors, spawn.output(plan.output)));
}

}  // namespace eddy::actors
