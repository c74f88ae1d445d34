#include "plugins/lib/batching/downstream.hpp"

#include <algorithm>
#include <set>

#include "core/plugin/buffer_stage.hpp"
#include "core/plugin/processor.hpp"
#include "plugins/lib/callers/unanswered.hpp"

namespace eddy::batching {

namespace {

plugin::branch_list branches_after(const plugin::graph_node& stage) {
  for (const auto* node : stage.downstream()) {
    if (const auto* sink = node->as<plugin::output>()) return {*sink, *stage.id};
  }
  return {};
}

}  // namespace

void downstream::add(const plugin::graph_node& stage) {
  const auto later = stage.downstream();
  responds |= std::ranges::any_of(later, callers::sets_response);

  // What follows a journal has no part in the batch's outcome, so the walk stops at destinations.
  std::set<const plugin::graph_node*> reached{stage.next.begin(), stage.next.end()};
  std::vector<const plugin::graph_node*> destinations;
  bool processed = false;
  bool batched_again = false;
  for (const auto* node : later) {
    if (!reached.contains(node)) continue;
    processed |= node->as<plugin::processor>() != nullptr;
    batched_again |= node->as<plugin::buffer_stage>() != nullptr;
    if (const auto* sink = node->as<plugin::output>();
        sink != nullptr && plugin::is_destination(*sink)) {
      destinations.push_back(node);
    } else {
      reached.insert(node->next.begin(), node->next.end());
    }
  }
  delivers_in_part |= destinations.size() > 1 || processed;
  branches = branches_after(stage);

  // Turns would make healthy branches wait for a failing one, and keep a later batch from filling.
  if (destinations.size() != 1 || batched_again) return;
  const auto& only = *destinations.front();
  const bool chose_speed =
      only.written != nullptr && only.written->find("max_in_flight") != nullptr;
  needs_turns |=
      only.as<plugin::output>()->traits().ordered_window == 1 || (processed && !chose_speed);
}

}  // namespace eddy::batching
