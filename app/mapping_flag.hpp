#pragma once

#include <string>
#include <string_view>

#include "bloblang/mapping.hpp"

namespace eddy::app {

/// Compiles Bloblang from the command line. Throws std::invalid_argument with a text that starts
/// with `name`, and shows where the mistake is.
bloblang::mapping compile_or_explain(const std::string& text, std::string_view name,
                                     bool sandboxed = false);

}  // namespace eddy::app
