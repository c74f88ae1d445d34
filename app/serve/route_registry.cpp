#include "app/serve/route_registry.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "app/run/plain_route.hpp"
#include "core/http/host_name.hpp"
#include "core/plugin/http_route.hpp"
#include "net/http/problem.hpp"

namespace eddy::app {
namespace {

/// Answers 503 in place of the route of a pipeline that is not running.
struct unavailable_route final : plain_route {
  using plain_route::plain_route;

  // Counts as guarded, because the route that it replaces may have a guard.
  std::string_view guard() const override { return "closed"; }

  std::optional<http_response> check_head(const exchange& call) const override {
    return net::problem(503, {}, call.id);
  }
};

plugin::input_plan unavailable_plan(plugin::identity id, const path_pattern& path,
                                    std::vector<std::string> hosts) {
  unavailable_route route{path};
  route.hosts = std::move(hosts);
  return plugin::plan_for<plugin::input>(std::move(id), std::move(route));
}

/// A route without hosts takes every host.
bool hosts_overlap(const route_binding& a, const route_binding& b) {
  if (a.hosts.empty() || b.hosts.empty()) return true;
  return std::ranges::any_of(a.hosts, [&](const auto& one) {
    return std::ranges::any_of(b.hosts, [&](const auto& other) {
      return host_matches(one, other) || host_matches(other, one);
    });
  });
}

/// Returns true if either pattern matches the other's text. The two would compete for requests.
bool paths_overlap(const path_pattern& a, const path_pattern& b) {
  named_values ignored;
  return a.text() == b.text() || a.match(b.text(), ignored) || b.match(a.text(), ignored);
}

std::optional<std::string> route_conflict(const route_binding& wanted, const route_binding& taken,
                                          const std::string& holder) {
  if (wanted.address != taken.address) return std::nullopt;
  if (!wanted.address.empty()) {
    return fmt::format("the address {} belongs to the pipeline {}", wanted.address, holder);
  }
  if ((wanted.issues_tokens && taken.issues_tokens) || !hosts_overlap(wanted, taken) ||
      !paths_overlap(wanted.path, taken.path)) {
    return std::nullopt;
  }
  if (wanted.path.text() == taken.path.text()) {
    return fmt::format("the path {} belongs to the pipeline {}", wanted.path.text(), holder);
  }
  return fmt::format("the path {} overlaps {}, which belongs to the pipeline {}",
                     wanted.path.text(), taken.path.text(), holder);
}

/// Adds a pipeline's routes to a shared listener. The token endpoint moves to the listener's owner,
/// so that no pipeline's load affects it.
void add_tenant(actors::listener_config& shared, actors::tenant guest) {
  const auto tokens = std::ranges::find_if(guest.routes, issues_tokens);
  if (tokens != guest.routes.end() && shared.owner.running == nullptr) {
    shared.owner.routes = {*tokens};
    shared.owner.running = guest.running;
  }
  std::erase_if(guest.routes, issues_tokens);
  if (!guest.access_log) guest.access_log = shared.owner.access_log;
  if (!guest.routes.empty()) shared.guests.push_back(std::move(guest));
}

}  // namespace

void route_registry::add_process_listeners(
    const std::vector<actors::listener_config>& listener_configs) {
  process_listeners_.insert(process_listeners_.end(), listener_configs.begin(),
                            listener_configs.end());
}

void route_registry::open() {
  open_ = true;
  serve();
}

result<void> route_registry::reserve(const std::string& name, std::vector<route_binding> wanted) {
  for (const auto& route : wanted) {
    if (std::ranges::find(process_listeners_, route.address, &actors::listener_config::address) !=
        process_listeners_.end()) {
      return fail(fault::invalid, "the address " + route.address + " belongs to eddy serve itself");
    }
    for (const auto& [holder, other] : registrations_) {
      if (holder == name) continue;
      for (const auto* routes : {&other.mounted, &other.wanted}) {
        for (const auto& taken : *routes) {
          if (auto why = route_conflict(route, taken, holder))
            return fail(fault::invalid, std::move(*why));
        }
      }
    }
  }
  registrations_[name].wanted = std::move(wanted);
  return {};
}

void route_registry::release(const std::string& name) { registrations_[name].wanted.clear(); }

void route_registry::mount(const std::string& name,
                           std::vector<actors::listener_config> listener_configs) {
  auto& entry = registrations_[name];
  entry.mounted = std::exchange(entry.wanted, {});
  entry.listener_configs = std::move(listener_configs);
  serve();
}

void route_registry::mount_placeholder(const std::string& name, std::vector<route_binding> mounted,
                                       actors::tenant placeholder) {
  for (const auto& route : mounted) {
    if (!route.address.empty()) continue;
    placeholder.routes.push_back(unavailable_plan(
        {.type = route.issues_tokens ? users::token_endpoint_type : "", .path = "input"},
        route.path, route.hosts));
  }
  auto& entry = registrations_[name];
  entry.mounted = std::move(mounted);
  entry.listener_configs = {{.address = shared_address_, .owner = std::move(placeholder)}};
  serve();
}

void route_registry::mark_unavailable(const std::string& name) {
  for (auto& listener_cfg : registrations_[name].listener_configs) {
    listener_cfg.owner.running = nullptr;
    for (auto& plan : listener_cfg.owner.routes)
      plan = unavailable_plan(plan.id, plugin::as_route(plan)->path, plugin::as_route(plan)->hosts);
  }
  serve();
}

void route_registry::unmount(const std::string& name) {
  registrations_.erase(name);
  serve();
}

void route_registry::serve() {
  if (!open_) return;
  auto all = process_listeners_;
  for (const auto& [name, entry] : registrations_) {
    for (const auto& listener_cfg : entry.listener_configs) {
      const auto existing =
          std::ranges::find(all, listener_cfg.address, &actors::listener_config::address);
      if (existing != all.end()) {
        add_tenant(*existing, listener_cfg.owner);
      } else {
        all.push_back(listener_cfg);
      }
    }
  }
  listeners_.serve(all);
}

}  // namespace eddy::app
