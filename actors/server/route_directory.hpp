#pragma once

#include <memory>
#include <vector>

#include "actors/server/listener_manager.hpp"
#include "actors/server/route_index.hpp"
#include "core/plugin/http_route.hpp"

namespace eddy::actors {

/// The routes of one address, and their index. It never changes, and all shards share it.
struct route_directory {
  struct entry {
    const plugin::http_route* route;
    const plugin::input_plan* plan;
    const tenant* owner;
  };

  explicit route_directory(listener_config config);
  route_directory(const route_directory&) = delete;
  route_directory& operator=(const route_directory&) = delete;
  ~route_directory() = default;

  listener_config settings;
  /// In the config's order. They point into `settings`.
  std::vector<entry> entries;
  route_index index;
  bool has_guards;
};

}  // namespace eddy::actors
