#pragma once

#include "core/config/spec.hpp"
#include "core/plugin/listen_settings.hpp"

namespace eddy::plugin {

void describe(config::spec<certificate_files>& spec);

/// Declares the config fields of a listener, which an HTTP input may also have for itself.
void describe(config::spec<listen_settings>& spec);

}  // namespace eddy::plugin
