#pragma once

#include <span>

#include "core/owned_keys.hpp"
#include "core/plugin/flow.hpp"

namespace eddy::app {

/// The keys that a pipeline's components set. `nodes` are by rank.
owned_keys keys_owned_by(std::span<const plugin::flow_node* const> nodes);

}  // namespace eddy::app
