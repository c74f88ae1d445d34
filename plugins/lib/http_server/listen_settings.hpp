#pragma once

#include "core/config/spec.hpp"
#include "core/plugin/listen_settings.hpp"

namespace eddy::plugin {

/// Declares the config fields that give an HTTP input its own address and TLS.
void describe(config::spec<listen_settings>& spec);

}  // namespace eddy::plugin
