#pragma once

#include <functional>

#include <caf/actor.hpp>

#include "actors/graph/placement.hpp"
#include "core/plugin/plan.hpp"

namespace eddy::actors {

struct source_links {
  caf::actor next;
  /// Takes the messages that can never be delivered.
  caf::actor dead_letters;
  /// Counts what this source has read and not yet seen through.
  usage_counter* unfinished;
  /// Called on its shard, once it has ended and all that it read is acknowledged.
  std::function<void()> on_finished;
  /// What the pipeline's relays may hold while they wait for more.
  std::size_t held = 0;
  /// For the backlog of a processor: that processor, which is in the stage `next`.
  const plugin::processor* resume_after = nullptr;
  bool is_backlog = false;
};

/// Hosts an input that eddy reads. It runs from `start_reading` until its end or `drain`, and
/// reads no further ahead of the acknowledgements than its window.
caf::actor spawn_source(placement where, plugin::input_plan plan, source_links links);

}  // namespace eddy::actors
