#include "actors/graph/pipeline.hpp"

#include <algorithm>

#include "actors/graph/graph.hpp"
#include "actors/protocol.hpp"

namespace eddy::actors {

pipeline::pipeline(runtime& shards, plugin::pipeline_plan plan,
                   const std::shared_ptr<const plugin::pipeline_context>& context,
                   std::function<void()> on_input_end)
    : plan_{std::move(plan)}, on_input_end_{std::move(on_input_end)} {
  // A source counts as running until its callback has run, so `this` is still alive then.
  auto& control = shards.control();
  const auto source_finished = [this, &control] {
    control.post([this] {
      --running_sources_;
      check_input_end();
    });
  };
  const auto backlog_finished = [this, &control](std::size_t index) {
    control.post([this, index] {
      running_backlogs_.erase(index);
      check_input_end();
    });
  };
  graph_ = std::make_unique<graph>(shards, plan_, context,
                                   graph::end_callbacks{source_finished, backlog_finished});
}

pipeline::~pipeline() {
  for (const auto& component : graph_->components) component.stop_all();
  for (const auto& source : graph_->sources) tell(source, stop{});
  for (auto& stored : graph_->backlogs) stored.stop();
}

bool pipeline::opened() const { return graph_->opening.used() == 0; }

std::optional<error> pipeline::refusal() const { return plan_.refusal(); }

bool pipeline::has_backlog() const { return graph_->stores; }

void pipeline::start_sources() {
  for (std::size_t i = 0; i < graph_->backlogs.size(); ++i) {
    running_backlogs_.insert(i);
    graph_->backlogs[i].start_reading();
  }
  if (stopping_) return;
  running_sources_ = graph_->sources.size();
  for (const auto& source : graph_->sources) tell(source, start_reading{});
}

void pipeline::stop_sources() {
  stopping_ = true;
  for (const auto& buffer_stage : graph_->buffer_stages) tell(buffer_stage, drain{});
  if (sources_finished()) return;
  for (const auto& source : graph_->sources) tell(source, drain{});
}

void pipeline::stop_backlogs() {
  for (const auto index : running_backlogs_) graph_->backlogs[index].drain();
}

void pipeline::check_input_end() {
  if (!sources_finished() || !graph_->routes.empty() || stopping_) return;
  if (running_backlogs_.empty()) return on_input_end_();
  end_next_backlog();
}

void pipeline::end_next_backlog() {
  graph_->backlogs[*running_backlogs_.rbegin()].end_when_empty(stopping_);
}

bool pipeline::drained() {
  const auto unused = [](const auto& one) { return one.count.used() == 0; };
  if (!opened() || !sources_finished() || !std::ranges::all_of(graph_->unfinished, unused)) {
    return false;
  }
  if (running_backlogs_.empty()) return graph_->resumed.used() == 0;
  end_next_backlog();
  return false;
}

}  // namespace eddy::actors
