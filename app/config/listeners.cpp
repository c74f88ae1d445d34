#include "app/config/listeners.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "core/plugin/http_route.hpp"
#include "plugins/lib/users/token_endpoint.hpp"

namespace eddy::app {
namespace {

const plugin::listen_settings& listener_of(const plugin::http_route& route,
                                           const settings& config) {
  const bool shared = route.address.empty() || (config.http.enabled && route.only_address() &&
                                                route.address == config.http.address);
  if (shared) return config.http;
  return route;
}

/// Each address's service endpoints, by path.
auto services_by_address(const settings& config, const service_endpoints& services) {
  std::map<std::string, decltype(actors::listener_config::services)> all;
  if (config.http.enabled) {
    all[config.http.address] = {
        {"/ping", services.ping}, {"/ready", services.ready}, {"/version", services.version}};
  }
  const auto& own_address = config.metrics.address;
  if (!config.metrics.none && (config.http.enabled || !own_address.empty())) {
    auto& endpoints = all[own_address.empty() ? config.http.address : own_address];
    endpoints.insert({{"/metrics", services.metrics}, {"/stats", services.metrics}});
  }
  return all;
}

bool share_a_verb(const plugin::http_route& a, const plugin::http_route& b) {
  return std::ranges::any_of(a.allowed_verbs,
                             [&](auto& verb) { return verb == "*" || b.allows(verb); });
}

}  // namespace

void check_routes(const settings& config, config::diagnostics& problems) {
  auto services = services_by_address(config, {});
  const auto plans = config.routes();
  for (auto plan = plans.begin(); plan != plans.end(); ++plan) {
    // The token endpoint would repeat its webhook's errors, under a name that is not in the config.
    if ((*plan)->id.type == users::token_endpoint_type && problems.has_errors()) continue;
    const auto& route = *plugin::as_route(**plan);
    const auto& listener = listener_of(route, config);
    const auto& where = (*plan)->source->written.key_where;
    const auto path = config::join_path((*plan)->id.path, (*plan)->id.type);

    if (route.address.empty() && !config.http.enabled) {
      problems.error(where, path, "has nowhere to listen; give it an address, or enable http");
    }
    if (config.http.enabled && listener.address == config.http.address && listener != config.http) {
      problems.error(
          where, path,
          "its TLS or other listener settings differ from those of http; give it another address");
    }
    std::string hidden;
    for (const auto& [endpoint, handler] : services[listener.address]) {
      named_values ignored;
      if (route.path.match(endpoint, ignored)) hidden += (hidden.empty() ? "" : ", ") + endpoint;
    }
    if (!hidden.empty()) {
      problems.warning(
          where, path,
          fmt::format("eddy itself answers GET for {} here; give this input its own address",
                      hidden));
    }
    for (const auto* earlier : std::span{plans.begin(), plan}) {
      const auto& other = *plugin::as_route(*earlier);
      if (listener_of(other, config).address != listener.address) continue;
      if (listener_of(other, config) != listener) {
        problems.error(
            where, path,
            fmt::format(
                "its TLS or other listener settings differ from those of {} on the same address",
                earlier->id.path));
      } else if (other.path.text() == route.path.text() && share_a_verb(route, other)) {
        problems.error(
            where, path,
            fmt::format("{} has the same path and method; change one", earlier->id.path));
      }
    }
  }
}

result<std::vector<actors::listener_config>> plan_listeners(
    const settings& config, const service_endpoints& services,
    const std::shared_ptr<const plugin::pipeline_context>& pipeline) {
  std::map<std::string, plugin::listen_settings> listeners;
  if (config.http.enabled) listeners.emplace(config.http.address, config.http);
  for (const auto* plan : config.routes()) {
    const auto& listener = listener_of(*plugin::as_route(*plan), config);
    listeners.emplace(listener.address, listener);
  }
  auto endpoints = services_by_address(config, services);
  for (const auto& entry : endpoints) {
    // During an upgrade, two processes listen on the address of the metrics too.
    listeners.try_emplace(entry.first,
                          plugin::listen_settings{.reuse_port = config.http.reuse_port});
  }

  std::vector<actors::listener_config> listener_configs;
  for (const auto& [address, listener] : listeners) {
    const bool shared = config.http.enabled && address == config.http.address;
    auto& listener_cfg = listener_configs.emplace_back(actors::listener_config{
        .address = address,
        .socket = listener,
        .root_path = shared ? config.http.root_path : "",
        .services = std::move(endpoints[address]),
        .owner = {.context = pipeline, .access_log = config.logger.access_log}});
    for (const auto* plan : config.routes()) {
      if (listener_of(*plugin::as_route(*plan), config).address != address) continue;
      listener_cfg.owner.routes.push_back(*plan);
    }
    if (!listener.secure()) continue;
    auto certificate = net::server_certificate::load(listener);
    if (!certificate) return fail(std::move(certificate.error()));
    listener_cfg.certificate = std::move(*certificate);
  }
  return listener_configs;
}

}  // namespace eddy::app
