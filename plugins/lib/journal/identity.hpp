#pragma once

#include "core/plugin/lint.hpp"
#include "store/queue_identity.hpp"

/// What a component that stores messages must know of its place in the pipeline.
namespace eddy::journal {

/// All of a claim but its pipeline.
store::queue_identity identity_of(const plugin::graph_node& here,
                                  const plugin::lint_context& found);

/// Reports what follows `here` and reads a credential, since those are not stored.
void check_credentials(const plugin::graph_node& here, plugin::lint_context& found);

/// Whether the caller's path and query are sent on from after `here`.
bool downstream_forwards_request(const plugin::graph_node& here);

/// Whether what follows `here` waits for each message in turn, unless they are in different lanes.
bool precedes_waiting(const plugin::graph_node& here);

}  // namespace eddy::journal
