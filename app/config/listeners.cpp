#include "app/config/listeners.hpp"

#include <algorithm>
#include <map>

#include "actors/server/access_log.hpp"
#include "app/config/metrics_mapping.hpp"
#include "core/plugin/http_route.hpp"

namespace eddy::app {
namespace {

actors::service_endpoint with_mapping(actors::service_endpoint scrape,
                                      const bloblang::mapping& program) {
  if (program.empty()) return scrape;
  return [scrape = std::move(scrape),
          mapping = std::make_shared<metrics_mapping>(program)](const exchange& call) {
    auto response = scrape(call);
    response.body = make_payload(pipeline_policy::defaults(), mapping->apply(response.body->bytes));
    return response;
  };
}

}  // namespace

addressed_services services_by_address(const settings& config, const service_endpoints& services) {
  addressed_services all;
  if (config.http.enabled) {
    all[config.http.address] = {
        {"/ping", services.ping}, {"/ready", services.ready}, {"/version", services.version}};
  }
  const auto& own_address = config.metrics.address;
  if (!config.metrics.none && (config.http.enabled || !own_address.empty())) {
    auto& endpoints = all[own_address.empty() ? config.http.address : own_address];
    const auto scrape = with_mapping(services.metrics, config.metrics.mapping);
    endpoints.insert({{"/metrics", scrape}, {"/stats", scrape}});
  }
  return all;
}

std::vector<const plugin::listen_settings*> listeners_of(const plugin::http_route& route,
                                                         const settings& config) {
  if (!route.listener_names || (config.listeners.empty() && route.listener_names->empty())) {
    const bool shared = route.address.empty() || (config.http.enabled && route.only_address() &&
                                                  route.address == config.http.address);
    if (shared) return {&config.http};
    return {&route};
  }
  std::vector<const plugin::listen_settings*> chosen;
  for (const auto& one : config.listeners) {
    if (route.listener_names->empty() || std::ranges::count(*route.listener_names, one.name) != 0) {
      chosen.push_back(&one);
    }
  }
  return chosen;
}

result<std::vector<actors::listener_config>> plan_listeners(
    const settings& config, const service_endpoints& services,
    const std::shared_ptr<const plugin::pipeline_context>& pipeline) {
  std::map<std::string, plugin::listen_settings> listeners;
  if (config.http.enabled) listeners.emplace(config.http.address, config.http);
  for (const auto& one : config.listeners) listeners.emplace(one.address, one);
  std::map<std::string, std::vector<plugin::input_plan>> routes;
  for (const auto* plan : config.routes()) {
    for (const auto* listener : listeners_of(*plugin::as_route(*plan), config)) {
      listeners.try_emplace(listener->address, *listener);
      routes[listener->address].push_back(*plan);
    }
  }
  const auto reuses_port = [](const auto& entry) { return entry.second.reuse_port; };
  const bool upgradable = std::ranges::any_of(listeners, reuses_port);
  auto endpoints = services_by_address(config, services);
  // During an upgrade, two processes serve the probes and the metrics too.
  for (const auto& entry : endpoints) listeners[entry.first].reuse_port |= upgradable;

  result<std::shared_ptr<const actors::access_log>> access_log;
  if (const auto& wanted = config.logger.access_log; wanted.enabled) {
    access_log = actors::access_log::open(wanted.fields, wanted.file);
    if (!access_log) return fail(std::move(access_log.error()));
  }

  std::vector<actors::listener_config> listener_configs;
  for (const auto& [address, listener] : listeners) {
    const bool shared = config.http.enabled && address == config.http.address;
    auto& listener_cfg = listener_configs.emplace_back(
        actors::listener_config{.address = address,
                                .socket = listener,
                                .root_path = shared ? config.http.root_path : "",
                                .services = std::move(endpoints[address]),
                                .owner = {.context = pipeline, .access_log = *access_log}});
    listener_cfg.owner.routes = std::move(routes[address]);
    listener_cfg.owner.routes.shrink_to_fit();
    if (!listener.secure()) continue;
    auto certificate = net::server_certificate::load(listener);
    if (!certificate) return fail(std::move(certificate.error()));
    listener_cfg.certificate = std::move(*certificate);
  }
  return listener_configs;
}

}  // namespace eddy::app
