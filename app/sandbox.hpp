#pragma once

#include "core/message/metadata.hpp"

namespace eddy::app {

/// Returns metadata without keys. A mapping that runs on a message with it has limits fit for one
/// that is typed into the console: it ends in well under a second, and uses little memory.
metadata sandbox_metadata();

}  // namespace eddy::app
