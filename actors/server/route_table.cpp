#include "actors/server/route_table.hpp"

#include <fmt/format.h>

#include "core/http/path_readings.hpp"
#include "core/plugin/http_route.hpp"

namespace eddy::actors {
namespace {

struct route_match {
  const service_endpoint* service = nullptr;
  const plugin::http_route* route = nullptr;
  /// These two are as in `route_index::candidate`.
  std::uint32_t position = 0;
  std::uint32_t host_rank = 0;
  named_values params;
  std::string allowed_methods;

  std::string_view guard() const { return route != nullptr ? route->guard() : ""; }
};

route_match find_path(route_table& routes, std::string_view path, const http_request& request) {
  route_match found;
  const auto& services = routes.directory->settings.services;
  const auto service = services.find(path);
  if (service != services.end()) {
    found.service = &service->second;
    // Other methods try the routes first, so that a message never gets a service endpoint's 200.
    if (request.method == "GET" || request.method == "HEAD") return found;
  }
  for (const auto& each : routes.directory->index.candidates(path, request, routes.lookup)) {
    const auto& candidate = routes.directory->entries[each.position];
    // Only the most specific pattern may serve a path. Otherwise another method could bypass that
    // pattern's guards.
    if (found.route != nullptr && (found.host_rank != each.host_rank ||
                                   found.route->path.rank() != candidate.route->path.rank())) {
      break;
    }
    named_values params;
    if (!candidate.route->path.match(path, params)) continue;
    if (candidate.route->allows(request.method))
      return {nullptr, candidate.route, each.position, each.host_rank, std::move(params)};
    const auto asked_about = request.headers.find("Access-Control-Request-Method");
    if (found.route == nullptr || (asked_about && candidate.route->allows(*asked_about))) {
      found.route = candidate.route;
      found.position = each.position;
      found.params = std::move(params);
      found.host_rank = each.host_rank;
    }
    found.allowed_methods += fmt::format("{}{}", found.allowed_methods.empty() ? "" : ", ",
                                         fmt::join(candidate.route->allowed_verbs, ", "));
  }
  if (found.service != nullptr) return {.service = found.service};
  return found;
}

/// Returns the guarded route that would get `path` in place of `owner`, if letter case and a
/// trailing slash were ignored. Many servers ignore both.
const plugin::http_route* guarded_variant(route_table& routes, std::string_view path,
                                          const http_request& request, const route_match& found) {
  const auto* owner = found.route;
  // An exact match is what the config asked for.
  if (!routes.directory->has_guards || (owner != nullptr && owner->path.is_exact())) return nullptr;
  for (const auto& each : routes.directory->index.candidates(path, request, routes.lookup)) {
    if (owner != nullptr && each.host_rank > found.host_rank) break;
    const auto& other = *routes.directory->entries[each.position].route;
    if (&other == owner || other.guard().empty()) continue;
    const bool would_win = owner == nullptr || each.host_rank < found.host_rank ||
                           other.path.rank() < owner->path.rank() ||
                           (other.path.is_exact() && owner->guard().empty());
    if (would_win && other.path.match_loosely(path)) return &other;
  }
  return nullptr;
}

/// Whether an upstream that reads the request's path as `reading` would serve something that
/// another guard protects than the guard of `chosen`.
bool evades_guard(route_table& routes, std::string_view reading, const http_request& request,
                  const route_match& chosen) {
  const auto owner = find_path(routes, reading, request);
  const auto differs = [&](const plugin::http_route* route) {
    return route != nullptr && !route->guard().empty() && route->guard() != chosen.guard();
  };
  return differs(owner.route) || differs(guarded_variant(routes, reading, request, owner));
}

/// Chooses between two matches of a path with `%2F`. `kept` treats it as part of a segment, and
/// `decoded` as a separator. Returns true to use `kept`.
bool keeps_slashes(const route_match& kept, const route_match& decoded) {
  if (kept.route == nullptr || decoded.service != nullptr) return false;
  if (decoded.route == nullptr) return true;
  if (kept.guard().empty() != decoded.guard().empty()) return decoded.guard().empty();
  if (kept.host_rank != decoded.host_rank) return kept.host_rank < decoded.host_rank;
  return !kept.params.empty() &&
         kept.route->path.literal_prefix_length() >= decoded.route->path.literal_prefix_length();
}

/// Matches the part of the path after `root`. Returns nothing if the match would bypass a guard.
std::optional<route_match> find_below(route_table& routes, std::string_view root,
                                      const http_request& request) {
  const auto path = std::string_view{request.path}.substr(root.size());
  auto found = find_path(routes, path, request);
  if (request.target.find('%') == std::string::npos) {
    if (found.route == nullptr) return found;
    const auto* variant = guarded_variant(routes, path, request, found);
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
  if (found.route == nullptr) return found;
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
  const auto& root = directory->settings.root_path;
  if (found && found->service == nullptr && !root.empty() && request.path.starts_with(root) &&
      (found->route == nullptr || found->route->path.literal_prefix_length() <= root.size())) {
    auto below = find_below(*this, root, request);
    // A catch-all route such as `/` also matches `root_path`, but must not take the guarded routes
    // that are served under it.
    if (!below || found->route == nullptr ||
        (!below->guard().empty() && below->guard() != found->guard())) {
      found = std::move(below);
      // Checks in the pipeline must see the path that the route matched.
      if (found && found->route != nullptr) request.path.erase(0, root.size());
    }
  }
  if (!found) return {};
  request.path_params = std::move(found->params);
  return {found->service, found->route != nullptr ? &mounted_at(found->position) : nullptr,
          std::move(found->allowed_methods)};
}

mounted_route& route_table::mounted_at(std::size_t position) {
  auto& own = mounted[position];
  if (!own) [[unlikely]]
    own = std::make_unique<mounted_route>(mount(directory->entries[position]));
  return *own;
}

}  // namespace eddy::actors
