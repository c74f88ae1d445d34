#pragma once

#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include <caf/actor.hpp>

#include "actors/server/listener_manager.hpp"
#include "actors/server/request_meters.hpp"
#include "actors/server/route_directory.hpp"
#include "actors/server/shedding.hpp"
#include "core/plugin/http_route.hpp"

namespace eddy::net {
class server_connection;
}  // namespace eddy::net

namespace eddy::actors {

/// An HTTP input, linked to its pipeline on one shard.
struct mounted_route {
  const plugin::http_route* route;
  /// The first actor of the pipeline.
  caf::actor entry;
  request_meters meters;
  /// Counts the route's requests among the pipeline's exchanges.
  usage_counter* unfinished;
  const tenant* owner;
  /// The pipeline's limit on requests in flight. It applies only if `owner->callers` is set.
  std::size_t max_callers;
  /// The route's ID in budgets. It is the same on every shard, and after a reload.
  std::uint32_t id = 0;
  /// For a route with an `archive`: takes the requests that never reached its tap.
  caf::actor refusals;
  bool has_processors = false;
};

/// The routes of one address on one shard. A reload replaces the whole table.
struct route_table {
  struct match {
    const service_endpoint* service = nullptr;
    /// The route whose path matches, even if its methods do not.
    mounted_route* mounted = nullptr;
    /// The `Allow` header for a 405. Empty if `mounted` takes the request's method.
    std::string allowed_methods;
  };

  /// Finds the request's route, and sets the request's path parameters.
  ///
  /// Servers differ in how they read a path. If an upstream could read this path as that of a route
  /// with other authentication, nothing matches, so that a guard cannot be bypassed.
  match find(http_request& request);

  /// Returns the route at this position in `directory`, and links it to its pipeline on first use.
  mounted_route& mounted_at(std::size_t position);

  std::shared_ptr<const route_directory> directory;
  std::function<mounted_route(const route_directory::entry&)> mount;
  /// For requests that match no route.
  request_meters unrouted;
  /// Keeps each pipeline from stopping while this table can still send it requests.
  std::vector<usage_counter::reservation> unfinished;
  /// By position in `directory`. Null for a route that has had no request on this shard.
  std::vector<std::unique_ptr<mounted_route>> mounted{directory->entries.size()};
  route_index::lookup lookup;
  /// As `guard_check::shard_state`.
  std::map<const void*, std::shared_ptr<void>> guard_state;
};

/// A listener's state on one shard. Its connections outlive the route tables that reloads replace.
struct shard_listener {
  /// Swaps in a new table. Requests in flight keep the old table alive, but each may keep only its
  /// own pipeline from stopping.
  void set_routes(std::shared_ptr<route_table> next) {
    if (routes) routes->unfinished.clear();
    routes = std::move(next);
  }

  std::shared_ptr<route_table> routes;
  /// Each connection's actor, with its HTTP side. That is null until the actor has started.
  std::unordered_map<caf::actor, net::server_connection*> connections;
  metrics::meter open_connections;
  shed_meter shed_idle;
  shed_meter shed_slow;
};

}  // namespace eddy::actors
