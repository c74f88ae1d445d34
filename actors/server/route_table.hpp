#pragma once

#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

#include <caf/actor.hpp>

#include "actors/server/listener_manager.hpp"
#include "actors/server/request_meters.hpp"
#include "core/plugin/input.hpp"

namespace eddy::actors {

/// An HTTP input on one shard.
struct mounted_route {
  std::shared_ptr<const plugin::http_route> route;
  /// The first actor that its requests go to.
  caf::actor entry;
  request_meters meters;
  /// Counts its requests among the pipeline's messages.
  usage_counter* unfinished;
  const tenant* of;
  /// How many requests the pipeline may have under way, if it counts its `callers`.
  std::size_t max_callers;
};

/// All that one address serves on one shard, for one version of the config.
struct route_table {
  struct destination {
    const service_endpoint* service = nullptr;
    /// With a path that matches, even if its verbs do not.
    mounted_route* mounted = nullptr;
    /// For a 405: the verbs that the path has. Empty when `mounted` takes the request.
    std::string allowed_instead;
  };

  /// Also sets the request's path parameters. A path that an upstream could take for that of a
  /// guarded route leads to no route with another guard, or with none.
  destination find(http_request& request);

  std::shared_ptr<const listener_config> settings;
  /// The most specific first.
  std::vector<mounted_route> routes;
  request_meters unrouted;
  /// Keep the pipelines from stopping while requests can still reach them from here.
  std::vector<usage_counter::reservation> unfinished;
};

/// One listener's connections on one shard. They outlive the sites that a reload replaces.
struct shard_listener {
  /// A request holds on to its site, but must keep only its own pipeline from stopping.
  void set_routes(std::shared_ptr<route_table> next) {
    if (current) current->unfinished.clear();
    current = std::move(next);
  }

  std::shared_ptr<route_table> current;
  std::unordered_set<caf::actor> connections;
  metrics::meter open_connections;
};

}  // namespace eddy::actors
