#include "actors/graph/graph.hpp"

#include <algorithm>
#include <map>
#include <memory_resource>
#include <ranges>

#include "actors/collector_actor.hpp"
#include "actors/gate_actor.hpp"
#include "actors/output_actor.hpp"
#include "actors/reentry_actor.hpp"
#include "actors/source_actor.hpp"
#include "actors/stage_actor.hpp"
#include "core/plugin/buffer_stage.hpp"
#include "core/plugin/http_route.hpp"
#include "core/plugin/processor.hpp"
#include "core/plugin/processor_list.hpp"

namespace eddy::actors {
namespace {

/// A stage that does nothing. It has an input's label, so its host saves that input's messages for
/// a response that refers to the label.
struct input_recorder final : plugin::processor {
  future<result<void>> process(delivery& /*job*/, const plugin::host& /*here*/) override {
    co_return result<void>{};
  }
};

class graph_spawner {
 public:
  graph_spawner(runtime& shards, const std::shared_ptr<const plugin::pipeline_context>& context,
                graph& made)
      : shards_{shards}, context_{context}, made_{made} {}

  void spawn(const plugin::pipeline_plan& plan, const graph::end_callbacks& callbacks) {
    dead_letters_ = output(plan.dead_letters);
    auto* processors = stages(plan.processors, output(plan.output));
    auto* start =
        input(plan.input, buffer_stage(plan.buffer ? &*plan.buffer : nullptr, processors));

    made_.stores = !stores_.empty();
    if (made_.stores) add_gates(plan);
    if (plan.retried_letters && may_have_dead_letters_) add_reentry(*plan.retried_letters, start);

    open_routes();
    // Sources come last, since each must know how much all the buffer stages can hold.
    for (auto& source : sources_) add_source(std::move(source), callbacks);
  }

 private:
  using gate_check = std::function<std::optional<error>(const exchange&)>;

  struct planned_source {
    plugin::input_plan plan;
    per_shard* next;
    const plugin::processor* resume_after = nullptr;
    /// Null unless the source is a backlog.
    const plugin::identity* backlog_of = nullptr;
    std::optional<std::size_t> home;
  };

  struct planned_reentry {
    per_shard* actors;
    /// Null for an input, whose config says nothing of where a message goes.
    const plugin::identity* id = nullptr;
    const std::shared_ptr<const plugin::provenance>* source = nullptr;
    std::span<const plugin::processor_plan> processors;
  };

  per_shard* add(per_shard::spawner spawn) {
    return &made_.components.emplace_back(shards_.size(), std::move(spawn));
  }

  void add_source(planned_source source, const graph::end_callbacks& callbacks) {
    const auto home = source.home ? *source.home : next_singleton_shard();
    auto* unfinished =
        source.backlog_of != nullptr ? &made_.resumed : &made_.unfinished[home].count;
    const auto link = [next = source.next, letters = dead_letters_, home, unfinished, held = held_,
                       resume_after = source.resume_after] {
      return source_links{next->on(home), letters->on(home), unfinished, {}, held, resume_after};
    };
    if (source.backlog_of == nullptr) {
      auto links = link();
      links.on_finished = callbacks.source_finished;
      made_.sources.push_back(
          spawn_source(made_.place(home), std::move(source.plan), std::move(links)));
      return;
    }
    // What a backlog feeds may be all that can fail to open. `open_routes` covers top-level routes.
    if (!has_top_level_routes_) source.next->on(home);
    made_.backlogs.emplace_back(made_.place(home), *source.backlog_of, source.plan, link,
                                std::bind_front(callbacks.backlog_finished, made_.backlogs.size()));
  }

  /// A config may have thousands of top-level `routes`, so those open only what cannot wait.
  void open_routes() {
    const auto shard = starting_shard(shards_);
    for (const auto& [route, actors] : made_.routes) {
      if (route->own_output() != nullptr) {
        has_top_level_routes_ = true;
      } else {
        actors.entries->on(shard);
      }
    }
    if (!has_top_level_routes_) return;
    for (auto* actors : opened_at_start_) actors->on(shard);
  }

  /// Picks the shard for a component that exists once. It starts from the last shard, since the
  /// first also accepts connections.
  std::size_t next_singleton_shard() {
    return shards_.size() - 1 - (singletons_++ % shards_.size());
  }

  template <class Plan>
  void add_backlog(const Plan& owner, per_shard* next,
                   const plugin::processor* resume_after = nullptr) {
    auto reader = owner.prototype->backlog();
    if (!reader) return;
    stores_.push_back(owner.prototype);
    sources_.push_back({std::move(*reader), next, resume_after, &owner.id});
  }

  /// Puts a gate behind each route, so that a request that cannot be stored is rejected before it
  /// has any effect.
  void add_gates(const plugin::pipeline_plan& plan) {
    const gate_check admit =
        [whole = std::make_shared<const plugin::pipeline_plan>(plan),
         stores = std::make_shared<const decltype(stores_)>(stores_)](const exchange& call) {
          const auto is_full = [](const auto& one) { return one->storage_full().has_value(); };
          call.admitted = std::ranges::none_of(*stores, is_full);
          return call.admitted ? std::nullopt : whole->refusal();
        };
    for (auto& [route, actors] : made_.routes) {
      const auto check = route->own_output() != nullptr ? gate_for(*route->own_output()) : admit;
      if (!check) continue;
      actors.entries = add([&shards = shards_, check, next = actors.entries](std::size_t index) {
        return spawn_gate(shards[index], check, next->on(index));
      });
    }
  }

  /// One of the top-level `routes` depends only on its own journals. Null if it has none.
  static gate_check gate_for(const plugin::output_plan& own) {
    const auto stores = [](const plugin::output& one) { return one.traits().stores; };
    if (!plugin::any_within(own, stores)) return nullptr;
    return [&own](const exchange& call) {
      const auto is_full = [](const plugin::output& one) { return one.storage_full().has_value(); };
      call.admitted = !plugin::any_within(own, is_full);
      return call.admitted ? std::nullopt : plugin::refusal(own, nullptr);
    };
  }

  void add_reentry_point(const std::string& name, planned_reentry point) {
    const auto [known, added] = reentry_points_.emplace(name, point);
    if (!added && known->second.actors != point.actors) known->second = {};
  }

  void add_reentry(const plugin::input_plan& reader, per_shard* start) {
    auto components = context_->components;
    if (!components) components = std::make_shared<plugin::component_index>();
    std::vector<std::pair<std::string_view, per_shard*>> targets;
    for (const auto& [name, point] : reentry_points_) {
      targets.emplace_back(name, point.actors);
      if (point.id == nullptr || point.actors == dead_letters_) continue;
      std::vector sources{*point.source};
      for (const auto& step : point.processors) sources.push_back(step.source);
      components->add(*point.id, std::move(sources));
    }
    auto* router = add(
        [&shards = shards_, targets = std::move(targets), components, start](std::size_t index) {
          reentry_points points;
          for (const auto& [name, actors] : targets) {
            auto& point = points[std::string{name}];
            if (actors != nullptr) point = std::bind_front(&per_shard::on, actors, index);
          }
          return spawn_reentry(shards[index], std::move(points), components, start->on(index));
        });
    // On this shard, most components have their actors already.
    sources_.push_back({reader, router, nullptr, &reader.id, starting_shard(shards_)});
  }

  void add_backlogs_within(const plugin::processor_plan& plan, per_shard* stage) {
    add_reentry_point(plan.id.name(), {stage, &plan.id, &plan.source});
    add_backlog(plan, stage, plan.prototype.get());
    for (const auto& inner : plan.prototype->nested()) {
      for (const auto& step : inner.steps->plans) add_backlogs_within(step, stage);
    }
  }

  per_shard* stage(const plugin::processor_plan& plan, per_shard* next) {
    auto* actors = add([&made = made_, &plan, next](std::size_t index) {
      return spawn_stage(made.place(index), plan, next->on(index));
    });
    if (!plan.prototype->traits().opens_on_demand) opened_at_start_.push_back(actors);
    add_backlogs_within(plan, actors);
    return actors;
  }

  per_shard* stages(const std::vector<plugin::processor_plan>& plans, per_shard* next) {
    for (const auto& plan : plans | std::views::reverse) next = stage(plan, next);
    return next;
  }

  /// Adds the only actor of a component that exists once. Other shards reach it by a collector.
  per_shard* add_singleton(const per_shard::spawner& spawn, std::size_t home) {
    return add([&shards = shards_, &all = made_.components, own = made_.components.size(), home,
                spawn](std::size_t index) {
      return index == home ? spawn(home) : spawn_collector(shards[index], all[own].on(home));
    });
  }

  /// Adds one output's own actors, without its processors or batching.
  per_shard* host(const plugin::output_plan& plan, const std::vector<per_shard*>& children) {
    const auto spawn = [&made = made_, &plan, children,
                        letters = dead_letters_](std::size_t index) {
      std::vector<caf::actor> local_children;
      local_children.reserve(children.size());
      for (auto* child : children) local_children.push_back(child->on(index));
      return spawn_output(made.place(index), plan, std::move(local_children),
                          letters != nullptr ? letters->on(index) : nullptr);
    };
    const auto traits = plan.prototype->traits();
    const auto home = traits.once ? next_singleton_shard() : 0;
    auto* spawned = traits.once ? add_singleton(spawn, home) : add(spawn);
    if (!traits.opens_on_demand) opened_at_start_.push_back(spawned);
    if (!traits.opens_on_demand && traits.once) spawned->on(home);
    const bool holds = dynamic_cast<const plugin::buffer_stage*>(plan.prototype.get()) != nullptr;
    // A buffer stage that was spawned later could miss the signal to drain.
    for (std::size_t i = 0; holds && i < shards_.size(); ++i) {
      if (!traits.once || i == home) made_.buffer_stages.push_back(spawned->on(i));
    }
    if (!children.empty()) add_backlog(plan, children.front());
    // A buffer would acknowledge a dead letter before it is delivered.
    if (!traits.stores || !holds) {
      add_reentry_point(plan.id.name(), {spawned, &plan.id, &plan.source, plan.processors});
    }
    may_have_dead_letters_ |= traits.ignores_outcome || (traits.stores && holds);
    return spawned;
  }

  per_shard* buffer_stage(const plugin::output_plan* plan, per_shard* next) {
    if (plan == nullptr) return next;
    const auto& one = plugin::buffer_stage_of(*plan);
    held_ += one.max_held();
    next = buffer_stage(one.batcher(), stages(one.after, next));
    return stages(one.before, host(*plan, {next}));
  }

  /// An output's batching policy is the last to see each message by itself, so it carries the
  /// output's config as its name in a backlog's record of what is delivered.
  const plugin::output_plan* batcher_of(const plugin::output_plan& plan) {
    if (plan.prototype->batcher() == nullptr) return nullptr;
    auto& batcher = made_.added_outputs.emplace_back(*plan.prototype->batcher());
    batcher.source = plan.source;
    return &batcher;
  }

  per_shard* output(const plugin::output_plan& plan) {
    // All references to a resource reach the same actors.
    auto*& spawned = outputs_[plan.prototype.get()];
    if (spawned == nullptr) {
      std::vector<per_shard*> children;
      for (const auto* child : plan.prototype->children()) children.push_back(output(*child));
      spawned = buffer_stage(batcher_of(plan), host(plan, children));
    }
    return stages(plan.processors, spawned);
  }

  per_shard* input(const plugin::input_plan& plan, per_shard* next) {
    if (const auto* own = plan.prototype->own_output()) next = output(*own);
    next = buffer_stage(plan.prototype->batcher(), stages(plan.processors, next));
    add_backlog(plan, next);
    add_reentry_point(plan.id.name(), {next});
    if (context_->kept_outputs.contains(plan.id.label)) {
      auto recorder = plugin::plan_for<plugin::processor>(plan.id, input_recorder{});
      next = stage(made_.added_stages.emplace_back(std::move(recorder)), next);
    }
    if (auto route = std::dynamic_pointer_cast<const plugin::http_route>(plan.prototype)) {
      const auto* refusals = route->refusal_archive();
      made_.routes[route.get()] = {next, refusals != nullptr ? output(*refusals) : nullptr};
    } else if (dynamic_cast<const plugin::source*>(plan.prototype.get()) != nullptr) {
      sources_.push_back({plan, next});
      may_have_dead_letters_ = true;
    }
    for (const auto* child : plan.prototype->children()) input(*child, next);
    return next;
  }

  runtime& shards_;
  const std::shared_ptr<const plugin::pipeline_context>& context_;
  graph& made_;
  per_shard* dead_letters_ = nullptr;
  /// Keeps the maps' nodes from leaving holes between the graph's own small allocations.
  std::pmr::monotonic_buffer_resource scratch_;
  std::pmr::map<const plugin::output*, per_shard*> outputs_{&scratch_};
  std::vector<planned_source> sources_;
  std::vector<per_shard*> opened_at_start_;
  std::vector<std::shared_ptr<const plugin::component>> stores_;
  std::pmr::map<std::string_view, planned_reentry> reentry_points_{&scratch_};
  /// Whether some message may have neither a caller nor a journal to take its failure.
  bool may_have_dead_letters_ = false;
  bool has_top_level_routes_ = false;
  std::size_t held_ = 0;
  std::size_t singletons_ = 0;
};

}  // namespace

graph::graph(runtime& shards, const plugin::pipeline_plan& plan,
             const std::shared_ptr<const plugin::pipeline_context>& context,
             const end_callbacks& callbacks)
    : unfinished(shards.size()), shards_{&shards}, context_{context} {
  graph_spawner{shards, context, *this}.spawn(plan, callbacks);
}

placement graph::place(std::size_t shard) {
  return {&(*shards_)[shard], context_,
          std::make_shared<usage_counter::reservation>(opening.take())};
}

}  // namespace eddy::actors
