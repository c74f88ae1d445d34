#include "plugins/builtin.hpp"

#include "plugins/lib/response_stage/stage.hpp"

namespace eddy {

const plugin::registry& builtin_plugins() {
  static const auto all = [] {
    plugin::registry registry;
    add_builtin_plugins(registry);
    registry.add_response_stage = response_stage::read_beside_output;
    return registry;
  }();
  return all;
}

}  // namespace eddy
