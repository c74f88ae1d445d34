#pragma once

#include "core/plugin/registry.hpp"

namespace eddy {

/// Every plugin that ships with eddy.
const plugin::registry& builtin_plugins();

/// Written by the build, from the names of the files in the components' folders.
void add_builtin_plugins(plugin::registry& to);

}  // namespace eddy
