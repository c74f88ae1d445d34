#pragma once

#include <map>
#include <string>
#include <vector>

#include "actors/server/listener_manager.hpp"
#include "app/serve/route_binding.hpp"

namespace eddy::app {

/// Which pipeline has which path and address. It joins their sites and has them served.
class route_registry {
 public:
  route_registry(actors::listener_manager& front, std::string shared_address)
      : front_{front}, shared_address_{std::move(shared_address)} {}

  /// Sites of the process itself, which are bound.
  void add_own(const std::vector<actors::listener_config>& listener_configs);
  /// Until this, callers wait in the listeners' queues.
  void open();

  /// Keeps these from other pipelines until `mount` or `release`, unless one has them already.
  result<void> claim(const std::string& name, std::vector<route_binding> wanted);
  void release(const std::string& name);

  /// Serves the sites for which it has made its claim, in place of those that it had.
  void mount(const std::string& name, std::vector<actors::listener_config> listener_configs);
  /// Keeps the paths of a pipeline that is not running yet, and answers them with 503.
  void hold(const std::string& name, std::vector<route_binding> held, actors::tenant stand_in);
  /// The same for one that has stopped.
  void close(const std::string& name);
  void unmount(const std::string& name);

 private:
  struct holding {
    std::vector<route_binding> held;
    std::vector<route_binding> wanted;
    std::vector<actors::listener_config> listener_configs;
  };

  void serve();

  actors::listener_manager& front_;
  std::string shared_address_;
  std::vector<actors::listener_config> own_;
  std::map<std::string, holding> holdings_;
  bool open_ = false;
};

}  // namespace eddy::app
