#include "plugins/builtin.hpp"

namespace eddy {

const plugin::registry& builtin_plugins() {
  static const auto all = [] {
    plugin::registry registry;
    add_builtin_plugins(registry);
    return registry;
  }();
  return all;
}

}  // namespace eddy
