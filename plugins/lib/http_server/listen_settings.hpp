#pragma once

#include "core/config/spec.hpp"
#include "core/plugin/input.hpp"

namespace eddy::plugin {

/// Declares the config fields that give an HTTP input its own address and TLS.
void describe(config::spec<listen_settings>& spec);

}  // namespace eddy::plugin
