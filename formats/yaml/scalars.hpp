#pragma once

#include <optional>
#include <string_view>

#include "core/value/value.hpp"

namespace eddy::yaml {

/// What a scalar without quotes or a tag stands for. Nothing for `.inf` and `.nan`.
std::optional<value> resolve(std::string_view plain);

/// Whether a reader of YAML 1.1 or 1.2 would take it for something else than a string.
bool looks_typed(std::string_view plain);

}  // namespace eddy::yaml
