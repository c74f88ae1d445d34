#include "actors/server/route_directory.hpp"

#include <algorithm>

namespace eddy::actors {
namespace {

std::vector<route_directory::entry> entries_of(const listener_config& config) {
  std::vector<route_directory::entry> all;
  const auto add = [&](const tenant& one) {
    for (const auto& plan : one.routes) all.push_back({plugin::as_route(plan), &plan, &one});
  };
  add(config.owner);
  std::ranges::for_each(config.guests, add);
  return all;
}

route_index index_of(const std::vector<route_directory::entry>& entries) {
  std::vector<const plugin::route_match*> all;
  all.reserve(entries.size());
  for (const auto& one : entries) all.push_back(one.route);
  return route_index{std::move(all)};
}

}  // namespace

route_directory::route_directory(listener_config config)
    : settings{std::move(config)},
      entries{entries_of(settings)},
      index{index_of(entries)},
      has_guards{std::ranges::any_of(
          entries, [](const entry& one) { return !one.route->guard().empty(); })} {}

}  // namespace eddy::actors
