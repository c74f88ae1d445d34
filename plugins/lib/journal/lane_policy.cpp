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
    only_output_ = ++outputs == 1 ? sink : nullptr;
    if (sink->traits().ordered_window != 1) continue;
    // An explicit `max_in_flight: 1` is the user's choice of order, so respect it.
    const bool chosen =
        node->source != nullptr && node->source->written.find("max_in_flight") != nullptr;
    (chosen ? order_demanded_ : concurrent_) = true;
  }
  // Messages that have lanes of their own have no order to keep.
  order_demanded_ &= !concurrent_;
}

bool lane_policy::only_output_is_down() const {
  return only_output_ != nullptr && only_output_->refusal(nullptr).has_value();
}

std::uint64_t lane_policy::next_lane(const stored_order& order) {
  if (!order.ordered) return concurrent_ ? ++last_lane_ : 0;
  if (!order.lane || order_demanded_) return 0;
  // Differs from the input's own lane, whose deliveries may pass the same actors.
  return *order.lane ^ (std::uint64_t{1} << 61U);
}

}  // namespace eddy::journal
