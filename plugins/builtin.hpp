#pragma once

#include "core/plugin/catalogue.hpp"

namespace eddy {

/// Every plugin that ships with eddy.
const plugin::registry& builtin_plugins();

}  // namespace eddy
