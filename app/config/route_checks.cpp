#include "app/config/route_checks.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "app/config/listeners.hpp"
#include "core/base/text.hpp"
#include "core/plugin/http_route.hpp"
#include "plugins/lib/users/token_endpoint.hpp"

namespace eddy::app {
namespace {

/// An input for any method conflicts with one for some. Among `routes`, the latter wins.
bool share_a_verb(const plugin::http_route& a, const plugin::http_route& b) {
  if (a.listener_names && a.allows("*") != b.allows("*")) return false;
  return std::ranges::any_of(a.allowed_verbs,
                             [&](auto& verb) { return verb == "*" || b.allows(verb); });
}

/// Equal for routes that take the same requests, apart from their hosts and methods.
std::string match_key(const plugin::http_route& route) {
  std::set<std::string> headers;
  for (const auto& [name, text] : route.required_headers) {
    headers.insert(ascii_lower(name) + ':' + text);
  }
  auto key = route.listener_names ? route.path.shape() : route.path.text();
  for (const auto& one : headers) key.append("\n").append(one);
  return key;
}

/// Checks each route against its listeners, and against the routes before it.
class route_checker {
 public:
  route_checker(const settings& config, config::diagnostics& problems)
      : config_{config}, problems_{problems}, services_{services_by_address(config, {})} {}

  void add(const plugin::input_plan& plan) {
    const auto& route = *plugin::as_route(plan);
    if (route.address.empty() && !config_.http.enabled && config_.listeners.empty()) {
      error(plan, route.listener_names
                      ? "has nowhere to listen; add listeners, or enable http"
                      : "has nowhere to listen; give it an address, or enable http");
    }
    for (const auto& name : route.listener_names.value_or(std::vector<std::string>{})) {
      if (std::ranges::count(config_.listeners, name, &named_listener::name) == 0) {
        error(plan, fmt::format("no listener has the name \"{}\"", name));
      }
    }
    for (const auto* listener : listeners_of(route, config_)) {
      if (!check_listener(plan, *listener)) continue;
      warn_of_hidden_paths(plan, listener->address);
      if (!check_conflicts(plan, listener->address)) break;
    }
  }

  /// A route with a host wins over one without, whatever their paths, and so can bypass its guards.
  void warn_of_bypassed_guards(const std::vector<const plugin::input_plan*>& plans) {
    std::vector<const plugin::input_plan*> open_with_host;
    std::ranges::copy_if(plans, std::back_inserter(open_with_host), [](const auto* plan) {
      return plugin::as_route(*plan)->guard().empty() && !plugin::as_route(*plan)->hosts.empty();
    });
    for (const auto* plan : plans) {
      const auto& guarded = *plugin::as_route(*plan);
      if (guarded.guard().empty() || !guarded.hosts.empty()) continue;
      const auto open = std::ranges::find_if(open_with_host, [&](const auto* other) {
        return bypasses(*plugin::as_route(*other), guarded);
      });
      if (open == open_with_host.end()) continue;
      problems_.warning(plan->source->written.key_where, path_of(*plan),
                        fmt::format("{} takes this path for its host, without these guards; give "
                                    "this route a host too",
                                    (*open)->id.path));
    }
  }

 private:
  bool bypasses(const plugin::http_route& open, const plugin::http_route& guarded) const {
    named_values ignored;
    if (open.path.shape() == guarded.path.shape() || !open.path.match(guarded.path.text(), ignored))
      return false;
    const auto shared = listeners_of(guarded, config_);
    return std::ranges::any_of(listeners_of(open, config_), [&](const auto* listener) {
      return std::ranges::count(shared, listener) != 0 &&
             !by_match_.contains({listener->address, open.hosts.front(), match_key(guarded)});
    });
  }

  static std::string path_of(const plugin::input_plan& plan) {
    const bool is_input = !plugin::as_route(plan)->listener_names;
    return is_input ? config::join_path(plan.id.path, plan.id.type) : plan.id.path;
  }

  void error(const plugin::input_plan& plan, std::string message) {
    problems_.error(plan.source->written.key_where, path_of(plan), std::move(message));
  }

  bool check_listener(const plugin::input_plan& plan, const plugin::listen_settings& listener) {
    constexpr auto differs = "its TLS or other listener settings differ from those of";
    if (config_.http.enabled && listener.address == config_.http.address &&
        listener != config_.http) {
      error(plan, fmt::format("{} http; give it another address", differs));
    }
    const auto [first, other] =
        first_at_.try_emplace(listener.address, &plan, &listener).first->second;
    if (*other == listener) return true;
    error(plan, fmt::format("{} {} on the same address", differs, first->id.path));
    return false;
  }

  void warn_of_hidden_paths(const plugin::input_plan& plan, const std::string& address) {
    const auto& route = *plugin::as_route(plan);
    std::string hidden;
    for (const auto& [endpoint, handler] : services_[address]) {
      named_values ignored;
      if (route.path.match(endpoint, ignored)) hidden += (hidden.empty() ? "" : ", ") + endpoint;
    }
    if (hidden.empty()) return;
    problems_.warning(plan.source->written.key_where, path_of(plan),
                      fmt::format("eddy itself answers GET for {} here; {}", hidden,
                                  route.listener_names ? "give the routes their own listeners"
                                                       : "give this input its own address"));
  }

  bool check_conflicts(const plugin::input_plan& plan, const std::string& address) {
    const auto& route = *plugin::as_route(plan);
    const auto hosts = route.hosts.empty() ? std::set<std::string>{""}
                                           : std::set(route.hosts.begin(), route.hosts.end());
    for (const auto& host : hosts) {
      auto& alike = by_match_[{address, host, match_key(route)}];
      for (const auto* earlier : alike) {
        if (!share_a_verb(route, *plugin::as_route(*earlier))) continue;
        error(plan, fmt::format("{} has the same {}path and method; change one", earlier->id.path,
                                host.empty() ? "" : "host, "));
        return false;
      }
      alike.push_back(&plan);
    }
    return true;
  }

  const settings& config_;
  config::diagnostics& problems_;
  addressed_services services_;
  /// The first route on each address, with its listener.
  std::map<std::string, std::pair<const plugin::input_plan*, const plugin::listen_settings*>>
      first_at_;
  std::map<std::array<std::string, 3>, std::vector<const plugin::input_plan*>> by_match_;
};

}  // namespace

void check_routes(const settings& config, config::diagnostics& problems) {
  route_checker checker{config, problems};
  for (const auto* plan : config.routes()) {
    // The token endpoint would repeat its webhook's errors, under a name that is not in the config.
    if (plan->id.type != users::token_endpoint_type || !problems.has_errors()) checker.add(*plan);
  }
  checker.warn_of_bypassed_guards(config.routes());
}

}  // namespace eddy::app
