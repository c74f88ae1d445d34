#pragma once

#include <optional>

#include "core/config/codec.hpp"
#include "core/plugin/plan.hpp"
#include "plugins/lib/tap/tap_output.hpp"

namespace eddy::routes {

/// The `archive` of a route: an output, or a map of `output`, `max_body` and `redact`.
struct route_archive {
  tap::archive_settings settings;
  /// Records the requests that eddy refuses before they reach the route's tap.
  plugin::output_plan refusals;
};

}  // namespace eddy::routes

template <>
struct eddy::config::codec<eddy::routes::route_archive> {
  static value_type type() { return {.name = "output, or map"}; }
  static bool read(const node& source, routes::route_archive& out, context& ctx);
};
