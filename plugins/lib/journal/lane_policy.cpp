#include "plugins/lib/journal/lane_policy.hpp"

#include "core/plugin/output.hpp"
#include "core/plugin/processor.hpp"

namespace eddy::journal {

lane_policy::lane_policy(const plugin::graph_node& here) {
  std::size_t outputs = 0;
  for (const auto* node : here.downstream()) {
    if (const auto* step = node->as<plugin::processor>()) concurrent_ |= step->traits().waits;
    const auto* sink = node->as<plugin::output>();
    if (sink == nullptr || !plugin::is_destination(*sink)) continue;
    ++outputs;
    if (sink->traits().ordered_window != 1) continue;
    // An explicit `max_in_flight: 1` is the user's choice of order, so respect it.
    const bool chosen =
        node->source != nullptr && node->source->written.find("max_in_flight") != nullptr;
    (chosen ? order_demanded_ : concurrent_) = true;
  }
  has_one_output_ = outputs == 1;
  // Messages that have lanes of their own have no order to keep.
  order_demanded_ &= !concurrent_;
}

}  // namespace eddy::journal
