#include "actors/server/route_table.hpp"

#include <fmt/format.h>

#include "core/http/path_readings.hpp"
#include "core/plugin/http_route.hpp"

namespace eddy::actors {
namespace {

struct route_match : route_table::match {
  named_values params;

  const plugin::http_route* route() const {
    return mounted != nullptr ? mounted->route.get() : nullptr;
  }
  std::string_view guard() const { return mounted != nullptr ? route()->guard() : ""; }
};

route_match find_path(route_table& routes, std::string_view path, const http_request& request) {
  route_match found;
  const auto& services = routes.settings->services;
  const auto service = services.find(path);
  if (service != services.end()) {
    found.service = &service->second;
    // Other methods try the routes first, so that a message never gets a service endpoint's 200.
    if (request.method == "GET" || request.method == "HEAD") return found;
  }
  for (auto& candidate : routes.routes) {
    named_values params;
    if (!candidate.route->path.match(path, params)) continue;
    // Only the most specific pattern may serve a path. Otherwise another method could bypass that
    // pattern's guards.
    if (found.mounted != nullptr &&
        found.mounted->route->path.rank() != candidate.route->path.rank()) {
      break;
    }
    if (candidate.route->allows(request.method))
      return {{.mounted = &candidate}, std::move(params)};
    const auto asked_about = request.headers.find("Access-Control-Request-Method");
    if (found.mounted == nullptr || (asked_about && candidate.route->allows(*asked_about))) {
      found.mounted = &candidate;
      found.params = std::move(params);
    }
    found.allowed_methods += fmt::format("{}{}", found.allowed_methods.empty() ? "" : ", ",
                                         fmt::join(candidate.route->allowed_verbs, ", "));
  }
  if (found.service != nullptr) return {{.service = found.service}};
  return found;
}

/// Returns the guarded route that would get `path` in place of `owner`, if letter case and a
/// trailing slash were ignored. Many servers ignore both.
const plugin::http_route* guarded_variant(const route_table& routes, std::string_view path,
                                          const plugin::http_route* owner) {
  // An exact match is what the config asked for.
  if (owner != nullptr && owner->path.is_exact()) return nullptr;
  for (const auto& candidate : routes.routes) {
    const auto& other = *candidate.route;
    if (&other == owner || other.guard().empty() || !other.path.match_loosely(path)) continue;
    if (owner == nullptr || other.path.rank() < owner->path.rank() ||
        (other.path.is_exact() && owner->guard().empty())) {
      return &other;
    }
  }
  return nullptr;
}

/// Whether an upstream that reads the request's path as `reading` would serve something that
/// another guard protects than the guard of `chosen`.
bool evades_guard(route_table& routes, std::string_view reading, const http_request& request,
                  const route_match& chosen) {
  const auto* owner = find_path(routes, reading, request).route();
  const auto differs = [&](const plugin::http_route* route) {
    return route != nullptr && !route->guard().empty() && route->guard() != chosen.guard();
  };
  return differs(owner) || differs(guarded_variant(routes, reading, owner));
}

/// Chooses between two matches of a path with `%2F`. `kept` treats it as part of a segment, and
/// `decoded` as a separator. Returns true to use `kept`.
bool keeps_slashes(const route_match& kept, const route_match& decoded) {
  if (kept.mounted == nullptr || decoded.service != nullptr) return false;
  if (decoded.mounted == nullptr) return true;
  if (kept.guard().empty() != decoded.guard().empty()) return decoded.guard().empty();
  return !kept.params.empty() && kept.route()->path.literal_prefix_length() >=
                                     decoded.route()->path.literal_prefix_length();
}

/// Matches the part of the path after `root`. Returns nothing if the match would bypass a guard.
std::optional<route_match> find_below(route_table& routes, std::string_view root,
                                      const http_request& request) {
  const auto path = std::string_view{request.path}.substr(root.size());
  auto found = find_path(routes, path, request);
  if (request.target.find('%') == std::string::npos) {
    if (found.mounted == nullptr) return found;
    const auto* variant = guarded_variant(routes, path, found.route());
    if (variant != nullptr && variant->guard() != found.guard()) return std::nullopt;
    return found;
  }

  auto readings = lenient_paths(request.target);
  readings.push_back(request.path);
  if (auto whole = path_with_encoded_slashes(request.target); whole && whole->starts_with(root)) {
    auto kept = find_path(routes, std::string_view{*whole}.substr(root.size()), request);
    if (keeps_slashes(kept, found)) found = std::move(kept);
    readings.push_back(std::move(*whole));
  }
  if (found.mounted == nullptr) return found;
  for (const std::string_view reading : readings) {
    if (reading.starts_with(root) &&
        evades_guard(routes, reading.substr(root.size()), request, found)) {
      return std::nullopt;
    }
  }
  return found;
}

}  // namespace

route_table::match route_table::find(http_request& request) {
  auto found = find_below(*this, {}, request);
  const auto& root = settings->root_path;
  if (found && found->service == nullptr && !root.empty() && request.path.starts_with(root) &&
      (found->mounted == nullptr || found->route()->path.literal_prefix_length() <= root.size())) {
    auto below = find_below(*this, root, request);
    // A catch-all route such as `/` also matches `root_path`, but must not take the guarded routes
    // that are served under it.
    if (!below || found->mounted == nullptr ||
        (!below->guard().empty() && below->guard() != found->guard())) {
      found = std::move(below);
      // Checks in the pipeline must see the path that the route matched.
      if (found && found->mounted != nullptr) request.path.erase(0, root.size());
    }
  }
  if (!found) return {};
  request.path_params = std::move(found->params);
  return std::move(static_cast<match&>(*found));
}

}  // namespace eddy::actors
