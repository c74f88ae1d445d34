#pragma once

#include <functional>
#include <memory>

#include <caf/actor.hpp>

#include "actors/graph/placement.hpp"
#include "core/plugin/input.hpp"

namespace eddy::actors {

/// How a source is connected to the rest of its pipeline.
struct source_links {
  caf::actor next;
  /// Takes the messages that can never be delivered.
  caf::actor dead_letters;
  /// Counts the deliveries that this source has read and not yet acknowledged.
  usage_counter* unfinished;
  /// Called on the source's shard, once it has ended and every delivery is acknowledged.
  std::function<void()> on_finished;
  /// How many deliveries the pipeline's buffer stages may hold while they fill a batch. The source
  /// reads that much further ahead.
  std::size_t held = 0;
  /// For a processor's backlog: the processor that stored the messages. It is in the stage `next`.
  const plugin::processor* resume_after = nullptr;
};

/// Spawns the actor for an input that eddy reads itself, such as Kafka. It reads from
/// `start_reading` until the input ends or `drain` arrives. The input's window limits how many
/// deliveries are unacknowledged.
caf::actor spawn_source(placement where, plugin::input_plan plan, source_links links);

/// As `spawn_source`, for a source that is open already. See `backlog`.
caf::actor spawn_opened_source(placement where, plugin::identity id,
                               std::shared_ptr<plugin::source> source, source_links links);

}  // namespace eddy::actors
