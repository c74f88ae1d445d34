#include "actors/site.hpp"

#include <fmt/format.h>

namespace eddy::actors {
namespace {

site::destination find_path(site& place, std::string_view path, http_request& request) {
  site::destination found;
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
    if (candidate.route->allows(request.method)) {
      request.path_params = std::move(params);
      return {.mounted = &candidate};
    }
    const auto asked_about = request.headers.find("Access-Control-Request-Method");
    if (found.mounted == nullptr || (asked_about && candidate.route->allows(*asked_about))) {
      found.mounted = &candidate;
    }
    found.allowed_instead += fmt::format("{}{}", found.allowed_instead.empty() ? "" : ", ",
                                         fmt::join(candidate.route->allowed_verbs, ", "));
  }
  if (found.service != nullptr) return {.service = found.service};
  return found;
}

}  // namespace

site::destination site::find(http_request& request) {
  const std::string_view path = request.path;
  auto found = find_path(*this, path, request);
  const auto& root = settings->root_path;
  if (found.service == nullptr && found.mounted == nullptr && !root.empty() &&
      path.starts_with(root)) {
    found = find_path(*this, path.substr(root.size()), request);
    // Checks in the pipeline must see the path that the route matched.
    if (found.mounted != nullptr) request.path.erase(0, root.size());
  }
  return found;
}

}  // namespace eddy::actors
