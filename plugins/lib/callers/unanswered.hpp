#pragma once

#include "core/plugin/lint.hpp"

/// Questions to the pipeline's graph about callers and their responses.
namespace eddy::callers {

/// Whether the component itself may set a response. Components nested in it do not count.
bool sets_response(const plugin::graph_node* node);

/// Whether messages from an HTTP input can reach `here`.
bool follows_route(const plugin::graph_node& here);

/// For a component that answers the caller: warns of responses that are set after it.
void warn_of_late_responses(const plugin::graph_node& here, plugin::lint_context& found);

}  // namespace eddy::callers
