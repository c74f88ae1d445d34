#include "core/plugin/registry.hpp"
#include "plugins/lib/tap/tap_output.hpp"

namespace eddy::outputs {

// A route's `archive` is a tap too, so the component itself is in lib/tap.
void add_tap(plugin::registry& registry) { tap::add_output(registry); }

}  // namespace eddy::outputs
