#pragma once

#include <caf/actor.hpp>

#include "actors/graph/placement.hpp"
#include "core/plugin/plan.hpp"

namespace eddy::actors {

/// Hosts one processor.
///
/// It passes each `deliver` on to `next` under the same correlation ID, or answers it when no
/// message is left. Callers' deliveries overtake each other freely; an input's keep their order.
caf::actor spawn_stage(placement where, plugin::processor_plan plan, caf::actor next);

}  // namespace eddy::actors
