#include "app/live/unprocessed_sources.hpp"

#include <algorithm>
#include <unordered_set>

#include "core/plugin/input.hpp"
#include "core/plugin/processor.hpp"
#include "core/runtime/graph_check.hpp"

namespace eddy::app {

std::set<std::string> unprocessed_sources(const plugin::pipeline_plan& plan) {
  std::set<std::string> sources;
  std::set<std::string> processed;
  std::unordered_set<const plugin::graph_node*> passes_on_processed;
  plugin::visit_graph(plan, [&](const plugin::graph_node& node) {
    const bool given_processed = std::ranges::any_of(
        node.previous, [&](const auto* one) { return passes_on_processed.contains(one); });
    if (given_processed || node.as<plugin::processor>() != nullptr) {
      passes_on_processed.insert(&node);
    }
    if (node.as<plugin::input>() != nullptr || node.prototype->backlog()) {
      (given_processed ? processed : sources).insert(node.id->path);
    }
  });
  // A resource can be used in several places.
  std::erase_if(sources, [&](const std::string& path) { return processed.contains(path); });
  return sources;
}

}  // namespace eddy::app
