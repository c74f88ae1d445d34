#pragma once

#include <string>

#include "app/serve/lifecycle.hpp"

namespace eddy::app {

/// Returns the config of the admin API, which is an ordinary pipeline. Its route requires `token`.
/// Its output passes each request to `commands` on the `control` shard.
settings admin_pipeline(const std::string& address, std::string_view token, lifecycle& commands,
                        scheduler& control);

}  // namespace eddy::app
