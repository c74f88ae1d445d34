#pragma once

#include "core/config/context.hpp"
#include "core/http/path_pattern.hpp"
#include "core/plugin/plan.hpp"

namespace eddy::routes {

/// Reads the `proxy` of a route as a transparent `http_client`. `defaults` is the `proxy` of
/// `route_defaults`, whose fields apply where `own` has none. Either may be null.
bool read_proxy(const config::node& own, const config::node& defaults, const path_pattern& path,
                plugin::output_plan& out, const config::context& route);

}  // namespace eddy::routes
