#pragma once

#include <vector>

#include <caf/actor.hpp>

#include "actors/graph/placement.hpp"
#include "core/plugin/plan.hpp"

namespace eddy::actors {

/// Spawns the actor for one output. It answers each `deliver` once the output has acknowledged the
/// messages or failed.
///
/// An output with nested outputs, such as a broker, sends to `children` under this actor's own
/// correlation IDs. `dead_letters` is null if no input needs dead letters, and for the dead-letter
/// output itself.
caf::actor spawn_output(placement where, plugin::output_plan plan, std::vector<caf::actor> children,
                        caf::actor dead_letters);

}  // namespace eddy::actors
