#pragma once

#include "core/plugin/lint.hpp"
#include "store/queue_identity.hpp"

/// What a component that stores messages must know of its place in the pipeline.
namespace eddy::journal {

/// All of a claim but its pipeline.
store::claim claim_of(const plugin::flow_node& here, const plugin::findings& found);

/// Reports what follows `here` and reads a credential, since those are not stored.
void check_credentials(const plugin::flow_node& here, plugin::findings& found);

/// Whether the caller's path and query are sent on from after `here`.
bool precedes_forwarding(const plugin::flow_node& here);

/// Whether what follows `here` waits for each message in turn, unless they are in different lanes.
bool precedes_waiting(const plugin::flow_node& here);

}  // namespace eddy::journal
