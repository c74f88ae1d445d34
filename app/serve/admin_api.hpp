#pragma once

#include <string>

#include "app/serve/lifecycle.hpp"

namespace eddy::app {

/// The admin API as a pipeline like any other: a route that wants `token`, and an output that has
/// `commands` carry out each request on the shard `control`.
settings admin_pipeline(const std::string& address, std::string_view token, lifecycle& commands,
                        scheduler& control);

}  // namespace eddy::app
