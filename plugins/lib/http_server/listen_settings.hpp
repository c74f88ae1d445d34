#pragma once

#include "core/config/spec.hpp"
#include "core/plugin/input.hpp"

namespace eddy::plugin {

void describe(config::spec<listen_settings>& spec);

}  // namespace eddy::plugin
