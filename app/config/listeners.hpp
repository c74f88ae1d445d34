#pragma once

#include <map>
#include <string>
#include <vector>

#include "actors/server/listener_manager.hpp"
#include "app/config/settings.hpp"
#include "core/plugin/http_route.hpp"

/// Assigns a config's routes and service endpoints to listeners.
namespace eddy::app {

struct service_endpoints {
  actors::service_endpoint ping;
  actors::service_endpoint ready;
  actors::service_endpoint version;
  actors::service_endpoint metrics;
};

/// Each address's service endpoints, by path.
using addressed_services = std::map<std::string, decltype(actors::listener_config::services)>;

addressed_services services_by_address(const settings& config, const service_endpoints& services);

/// Returns the config of each listener, one for each address. Blocks while it reads certificates.
result<std::vector<actors::listener_config>> plan_listeners(
    const settings& config, const service_endpoints& services,
    const std::shared_ptr<const plugin::pipeline_context>& pipeline);

/// Returns the listeners that serve a route.
std::vector<const plugin::listen_settings*> listeners_of(const plugin::http_route& route,
                                                         const settings& config);

}  // namespace eddy::app
