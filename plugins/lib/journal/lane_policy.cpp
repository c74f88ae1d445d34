#include "plugins/lib/journal/lane_policy.hpp"

#include <map>

#include "core/plugin/buffer_stage.hpp"
#include "core/plugin/output.hpp"
#include "core/plugin/processor.hpp"
#include "core/runtime/batch_results.hpp"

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
    const bool chosen = node->written != nullptr && node->written->find("max_in_flight") != nullptr;
    (chosen ? order_demanded_ : concurrent_) = true;
  }
  bool batched = false;
  for (const auto* node : here.upstream()) {
    const auto* stage = node->as<plugin::buffer_stage>();
    const auto* step = node->as<plugin::processor>();
    batched |= stage != nullptr && stage->max_held() != 0;
    lanes_merged_ |= batched && step != nullptr && step->traits().needs_whole_batch;
  }
  // Messages that have lanes of their own have no order to keep.
  order_demanded_ &= !concurrent_;
}

stored_order lane_policy::order_of(const delivery& job) const {
  const auto& origin = *job.origin;
  if (origin.from != sender::source || origin.unordered()) return {};
  if (lanes_merged_) return {true, 0};
  return {true, origin.members != 0 ? job.messages.front().meta.origin()->lane : origin.lane};
}

std::vector<delivery> lane_policy::split_by_lane(const delivery& job) const {
  std::vector<delivery> parts;
  if (job.origin->members < 2 || lanes_merged_ || !order_of(job).ordered) return parts;
  std::map<std::uint64_t, positions> by_lane;
  for (std::size_t i = 0; i < job.messages.size(); ++i) {
    by_lane[job.messages[i].meta.origin()->lane].push_back(i);
  }
  if (by_lane.size() == 1) return parts;
  for (const auto& [lane, part] : by_lane) parts.push_back(part_of(job, part));
  return parts;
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
