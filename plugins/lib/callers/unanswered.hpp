#pragma once

#include "core/plugin/lint.hpp"

namespace eddy::callers {

/// Whether this very component may set a response, and not one nested in it.
bool sets_response(const plugin::flow_node* node);

bool follows_route(const plugin::flow_node& here);

/// For a component that answers the caller: warns of responses that are set after it.
void warn_of_late_responses(const plugin::flow_node& here, plugin::findings& found);

}  // namespace eddy::callers
