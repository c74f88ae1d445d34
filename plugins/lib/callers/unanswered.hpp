#pragma once

#include "core/plugin/lint.hpp"

namespace eddy::callers {

/// Whether this very component may set a response, and not one nested in it.
bool sets_response(const plugin::graph_node* node);

bool follows_route(const plugin::graph_node& here);

/// For a component that answers the caller: warns of responses that are set after it.
void warn_of_late_responses(const plugin::graph_node& here, plugin::lint_context& found);

}  // namespace eddy::callers
