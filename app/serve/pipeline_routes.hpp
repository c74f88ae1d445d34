#pragma once

#include "app/admin/router.hpp"
#include "app/serve/lifecycle.hpp"

namespace eddy::app {

/// Adds the admin API's calls under `/v1/pipelines`.
void add_pipeline_routes(admin_router& router, lifecycle& commands, const process_settings& process,
                         scheduler& control);

}  // namespace eddy::app
