#pragma once

#include "core/value/value.hpp"

namespace eddy::app {

/// A JSON Schema (draft 7) of config files and Expanso jobs, from the declarations.
value config_schema();

}  // namespace eddy::app
