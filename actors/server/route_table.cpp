#include "actors/server/route_table.hpp"

#include <fmt/format.h>

#include "core/http/path_readings.hpp"

namespace eddy::actors {
namespace {

struct route_match : route_table::destination {
  named_values params;

  const plugin::http_route* route() const {
    return mounted != nullptr ? mounted->route.get() : nullptr;
  }
  std::string_view guard() const { return mounted != nullptr ? route()->guard() : ""; }
};

route_match find_path(route_table& place, std::string_view path, const http_request& request) {
  route_match found;
  const auto& services = place.settings->services;
  const auto service = services.find(path);
  if (service != services.end()) {
    found.service = &service->second;
    // A message that a route would take must not get a service endpoint's 200.
    if (request.method == "GET" || request.method == "HEAD") return found;
  }
  for (auto& candidate : place.routes) {
    named_values params;
    if (!candidate.route->path.match(path, params)) continue;
    // A path belongs to its most specific pattern, so that a verb cannot lead around its guards.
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
    found.allowed_instead += fmt::format("{}{}", found.allowed_instead.empty() ? "" : ", ",
                                         fmt::join(candidate.route->allowed_verbs, ", "));
  }
  if (found.service != nullptr) return {{.service = found.service}};
  return found;
}

/// The guarded route that would have `path` in place of `owner`, but for letter case or a final
/// slash. Many servers ignore both.
const plugin::http_route* guarded_variant(const route_table& place, std::string_view path,
                                          const plugin::http_route* owner) {
  // The config names this very path.
  if (owner != nullptr && owner->path.is_exact()) return nullptr;
  for (const auto& candidate : place.routes) {
    const auto& other = *candidate.route;
    if (&other == owner || other.guard().empty() || !other.path.match_loosely(path)) continue;
    if (owner == nullptr || other.path.rank() < owner->path.rank() ||
        (other.path.is_exact() && owner->guard().empty())) {
      return &other;
    }
  }
  return nullptr;
}

/// Whether a server that reads the request's path as `reading` would serve what some guard other
/// than that of `chosen` covers.
bool evades_guard(route_table& place, std::string_view reading, const http_request& request,
                  const route_match& chosen) {
  const auto* owner = find_path(place, reading, request).route();
  const auto differs = [&](const plugin::http_route* route) {
    return route != nullptr && !route->guard().empty() && route->guard() != chosen.guard();
  };
  return differs(owner) || differs(guarded_variant(place, reading, owner));
}

/// Whether `kept`, found with encoded slashes left in their segments, is meant rather than
/// `decoded`, found with them as separators.
bool keeps_slashes(const route_match& kept, const route_match& decoded) {
  if (kept.mounted == nullptr || decoded.service != nullptr) return false;
  if (decoded.mounted == nullptr) return true;
  if (kept.guard().empty() != decoded.guard().empty()) return decoded.guard().empty();
  return !kept.params.empty() &&
         kept.route()->path.lead_length() >= decoded.route()->path.lead_length();
}

/// Finds the route for what follows `root` in the path. Nothing if that would evade a guard.
std::optional<route_match> find_below(route_table& place, std::string_view root,
                                      const http_request& request) {
  const auto path = std::string_view{request.path}.substr(root.size());
  auto found = find_path(place, path, request);
  if (request.target.find('%') == std::string::npos) {
    if (found.mounted == nullptr) return found;
    const auto* variant = guarded_variant(place, path, found.route());
    if (variant != nullptr && variant->guard() != found.guard()) return std::nullopt;
    return found;
  }

  auto readings = lenient_paths(request.target);
  readings.push_back(request.path);
  if (auto whole = path_with_encoded_slashes(request.target); whole && whole->starts_with(root)) {
    auto kept = find_path(place, std::string_view{*whole}.substr(root.size()), request);
    if (keeps_slashes(kept, found)) found = std::move(kept);
    readings.push_back(std::move(*whole));
  }
  if (found.mounted == nullptr) return found;
  for (const std::string_view reading : readings) {
    if (reading.starts_with(root) &&
        evades_guard(place, reading.substr(root.size()), request, found)) {
      return std::nullopt;
    }
  }
  return found;
}

}  // namespace

route_table::destination route_table::find(http_request& request) {
  auto found = find_below(*this, {}, request);
  const auto& root = settings->root_path;
  if (found && found->service == nullptr && !root.empty() && request.path.starts_with(root) &&
      (found->mounted == nullptr || found->route()->path.lead_length() <= root.size())) {
    auto below = find_below(*this, root, request);
    // A route such as `/` takes the root too, but not the guarded paths that are served under it.
    if (!below || found->mounted == nullptr ||
        (!below->guard().empty() && below->guard() != found->guard())) {
      found = std::move(below);
      // Checks in the pipeline must see the path that the route matched.
      if (found && found->mounted != nullptr) request.path.erase(0, root.size());
    }
  }
  if (!found) return {};
  request.path_params = std::move(found->params);
  return std::move(static_cast<destination&>(*found));
}

}  // namespace eddy::actors
