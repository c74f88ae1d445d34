#pragma once

#include "core/plugin/lint.hpp"
#include "core/plugin/output.hpp"
#include "store/queue_identity.hpp"

/// Works out what a storing component needs to know about its place in the pipeline graph.
namespace eddy::journal {

/// Returns the component's queue identity, with `pipeline` left empty.
store::queue_identity identity_of(const plugin::graph_node& here, plugin::lint_context& found);

/// Reports each component after `here` that reads or forwards a credential. The journal does not
/// store credentials.
void check_credentials(const plugin::graph_node& here, plugin::lint_context& found);

/// Returns the output that comes right after `here`. Null if a processor or batching comes first.
const plugin::output* output_right_after(const plugin::graph_node& here);

/// Returns true if a component after `here` forwards the caller's path and query.
bool downstream_forwards_request(const plugin::graph_node& here);

}  // namespace eddy::journal
