#pragma once

#include <vector>

#include <caf/actor.hpp>

#include "actors/graph/placement.hpp"
#include "core/plugin/plan.hpp"

namespace eddy::actors {

/// Hosts one output, and answers each `deliver` when that has acknowledged it or failed.
///
/// An output with nested ones reaches them at `children`, under correlation IDs of this actor.
/// `dead_letters` is null where no input needs them, and for their own output.
caf::actor spawn_output(placement where, plugin::output_plan plan, std::vector<caf::actor> children,
                        caf::actor dead_letters);

}  // namespace eddy::actors
