#pragma once

#include <optional>
#include <string_view>

#include "core/value/value.hpp"

namespace eddy::yaml {

/// Returns the value of a scalar that has no quotes or tag. Returns nothing for `.inf` and `.nan`.
std::optional<value> resolve(std::string_view plain);

/// Returns true if a YAML 1.1 or 1.2 parser would not read `plain` as a string.
bool looks_typed(std::string_view plain);

}  // namespace eddy::yaml
