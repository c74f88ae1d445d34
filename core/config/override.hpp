#pragma once

#include <string_view>

#include "core/config/diagnostics.hpp"
#include "core/config/node.hpp"

namespace eddy::config {

/// Applies the argument of one `-s`: a dotted path, `=` and a value.
///
/// Missing maps on the path are created. In a list a step is an index; `-` or the list's length
/// appends. The value is text, unless it is a flow list or map.
void apply_override(node& root, std::string_view assignment, diagnostics& problems);

}  // namespace eddy::config
