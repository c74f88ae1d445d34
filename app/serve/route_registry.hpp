#pragma once

#include <map>
#include <string>
#include <vector>

#include "actors/server/listener_manager.hpp"
#include "app/serve/route_binding.hpp"

namespace eddy::app {

/// Tracks which pipeline owns each path and address in `eddy serve`. It merges the routes of all
/// pipelines and hands them to the listener manager.
class route_registry {
 public:
  route_registry(actors::listener_manager& listeners, std::string shared_address)
      : listeners_{listeners}, shared_address_{std::move(shared_address)} {}

  /// Adds listeners that belong to the process itself. They must already be bound.
  void add_process_listeners(const std::vector<actors::listener_config>& listener_configs);
  /// Starts serving. Until then, callers wait in the listen backlog.
  void open();

  /// Reserves routes for a pipeline until `mount` or `release`. Fails if a route conflicts with
  /// those of another pipeline or of the process.
  result<void> reserve(const std::string& name, std::vector<route_binding> wanted);
  void release(const std::string& name);

  /// Serves the routes that the pipeline has reserved, in place of its previous routes.
  void mount(const std::string& name, std::vector<actors::listener_config> listener_configs);
  /// Registers the routes of a pipeline that has not started yet, and answers them with 503.
  void mount_placeholder(const std::string& name, std::vector<route_binding> mounted,
                         actors::tenant placeholder);
  /// Answers the routes of a pipeline that has stopped with 503.
  void mark_unavailable(const std::string& name);
  void unmount(const std::string& name);

 private:
  struct registration {
    std::vector<route_binding> mounted;
    std::vector<route_binding> wanted;
    std::vector<actors::listener_config> listener_configs;
  };

  void serve();

  actors::listener_manager& listeners_;
  std::string shared_address_;
  std::vector<actors::listener_config> process_listeners_;
  std::map<std::string, registration> registrations_;
  bool open_ = false;
};

}  // namespace eddy::app
