#pragma once

#include "core/value/value.hpp"

namespace eddy::app {

/// Returns a JSON Schema (draft 7) for config files and Expanso jobs, built from each `describe`.
value config_schema();

}  // namespace eddy::app
