#include "actors/pipeline.hpp"

#include <algorithm>

#include "actors/graph.hpp"
#include "actors/protocol.hpp"
#include "core/plugin/output.hpp"

namespace eddy::actors {

pipeline::pipeline(runtime& shards, blueprint plan,
                   const std::shared_ptr<const plugin::pipeline_context>& context,
                   std::function<void()> on_input_end)
    : plan_{std::move(plan)} {
  // A source counts as running until this has run, so the pipeline is still here for it.
  const auto note_finished = [this, on_input_end = std::move(on_input_end)] {
    if (--running_sources_ == 0 && graph_->routes.empty() && !stopping_) on_input_end();
  };
  graph_ = std::make_unique<graph>(
      shards, plan_, context,
      [&control = shards.control(), note_finished] { control.post(note_finished); });
}

pipeline::~pipeline() {
  for (const auto& actor : graph_->all) tell(actor, stop{});
}

bool pipeline::opened() const { return graph_->opening.used() == 0; }

std::optional<error> pipeline::refusal() const { return plugin::refusal(plan_.output, nullptr); }

void pipeline::start_sources() {
  if (stopping_) return;
  running_sources_ = graph_->sources.size();
  for (const auto& source : graph_->sources) tell(source, start_reading{});
}

void pipeline::stop_sources() {
  stopping_ = true;
  if (sources_finished()) return;
  for (const auto& source : graph_->sources) tell(source, wind_down{});
}

bool pipeline::idle() const {
  return opened() && sources_finished() &&
         std::ranges::all_of(graph_->unfinished, [](auto& one) { return one.count.used() == 0; });
}

}  // namespace eddy::actors
