#pragma once

#include <caf/actor.hpp>

#include "actors/graph/placement.hpp"
#include "core/plugin/plan.hpp"

namespace eddy::actors {

/// Spawns the actor for one processor.
///
/// It passes each `deliver` to `next` under the same correlation ID. It ends the delivery itself if
/// processing fails or leaves no message. Callers' deliveries may overtake each other, while an
/// input's keep their order within a lane. If a service fails the processor for a while, and the
/// config does not handle that error, an input's delivery is processed again here.
caf::actor spawn_stage(placement where, plugin::processor_plan plan, caf::actor next);

}  // namespace eddy::actors
