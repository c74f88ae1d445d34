#include "app/serve/route_registry.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "app/serve/plain_route.hpp"
#include "net/http/problem.hpp"

namespace eddy::app {
namespace {

struct closed_route final : plain_route {
  using plain_route::plain_route;

  // The route that it stands in for may have a guard.
  std::string_view guard() const override { return "closed"; }

  std::optional<http_response> check_head(const exchange& call) const override {
    return net::problem(503, {}, call.id);
  }
};

plugin::input_plan closed_plan(plugin::identity id, const path_pattern& path) {
  return plugin::plan_for<plugin::input>(std::move(id), closed_route{path});
}

/// One that takes the other's own text would lose or steal some of its requests.
bool paths_overlap(const path_pattern& a, const path_pattern& b) {
  named_values ignored;
  return a.text() == b.text() || a.match(b.text(), ignored) || b.match(a.text(), ignored);
}

std::optional<std::string> clash(const route_binding& wanted, const route_binding& taken,
                                 const std::string& holder) {
  if (wanted.address != taken.address) return std::nullopt;
  if (!wanted.address.empty()) {
    return fmt::format("the address {} belongs to the pipeline {}", wanted.address, holder);
  }
  if ((wanted.issues_tokens && taken.issues_tokens) || !paths_overlap(wanted.path, taken.path)) {
    return std::nullopt;
  }
  if (wanted.path.text() == taken.path.text()) {
    return fmt::format("the path {} belongs to the pipeline {}", wanted.path.text(), holder);
  }
  return fmt::format("the path {} overlaps {}, which belongs to the pipeline {}",
                     wanted.path.text(), taken.path.text(), holder);
}

/// The token endpoint becomes the listener's own, so that no pipeline's load affects it.
void move_in(actors::listener_config& shared, actors::tenant guest) {
  const auto tokens = std::ranges::find_if(guest.routes, issues_tokens);
  if (tokens != guest.routes.end() && shared.owner.running == nullptr) {
    shared.owner.routes = {*tokens};
    shared.owner.running = guest.running;
  }
  std::erase_if(guest.routes, issues_tokens);
  guest.access_log |= shared.owner.access_log;
  if (!guest.routes.empty()) shared.guests.push_back(std::move(guest));
}

}  // namespace

void route_registry::add_own(const std::vector<actors::listener_config>& listener_configs) {
  own_.insert(own_.end(), listener_configs.begin(), listener_configs.end());
}

void route_registry::open() {
  open_ = true;
  serve();
}

result<void> route_registry::claim(const std::string& name, std::vector<route_binding> wanted) {
  for (const auto& route : wanted) {
    if (std::ranges::find(own_, route.address, &actors::listener_config::address) != own_.end()) {
      return fail(fault::invalid, "the address " + route.address + " belongs to eddy serve itself");
    }
    for (const auto& [holder, other] : holdings_) {
      if (holder == name) continue;
      for (const auto* routes : {&other.held, &other.wanted}) {
        for (const auto& taken : *routes) {
          if (auto why = clash(route, taken, holder)) return fail(fault::invalid, std::move(*why));
        }
      }
    }
  }
  holdings_[name].wanted = std::move(wanted);
  return {};
}

void route_registry::release(const std::string& name) { holdings_[name].wanted.clear(); }

void route_registry::mount(const std::string& name,
                           std::vector<actors::listener_config> listener_configs) {
  auto& mine = holdings_[name];
  mine.held = std::exchange(mine.wanted, {});
  mine.listener_configs = std::move(listener_configs);
  serve();
}

void route_registry::hold(const std::string& name, std::vector<route_binding> held,
                          actors::tenant stand_in) {
  for (const auto& route : held) {
    if (!route.address.empty()) continue;
    stand_in.routes.push_back(closed_plan(
        {.type = route.issues_tokens ? users::token_endpoint_type : "", .path = "input"},
        route.path));
  }
  auto& mine = holdings_[name];
  mine.held = std::move(held);
  mine.listener_configs = {{.address = shared_address_, .owner = std::move(stand_in)}};
  serve();
}

void route_registry::close(const std::string& name) {
  for (auto& listener_cfg : holdings_[name].listener_configs) {
    listener_cfg.owner.running = nullptr;
    for (auto& plan : listener_cfg.owner.routes)
      plan = closed_plan(plan.id, plugin::as_route(plan)->path);
  }
  serve();
}

void route_registry::unmount(const std::string& name) {
  holdings_.erase(name);
  serve();
}

void route_registry::serve() {
  if (!open_) return;
  auto all = own_;
  for (const auto& [name, one] : holdings_) {
    for (const auto& listener_cfg : one.listener_configs) {
      const auto joint =
          std::ranges::find(all, listener_cfg.address, &actors::listener_config::address);
      if (joint != all.end()) {
        move_in(*joint, listener_cfg.owner);
      } else {
        all.push_back(listener_cfg);
      }
    }
  }
  front_.serve(all);
}

}  // namespace eddy::app
