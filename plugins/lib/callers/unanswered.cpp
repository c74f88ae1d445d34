#include "plugins/lib/callers/unanswered.hpp"

#include <algorithm>

#include "core/plugin/http_route.hpp"
#include "core/plugin/output.hpp"
#include "core/plugin/processor.hpp"

namespace eddy::callers {

bool sets_response(const plugin::graph_node* node) {
  if (const auto* step = node->as<plugin::processor>()) {
    return step->nested().empty() && step->responds();
  }
  const auto* sink = node->as<plugin::output>();
  return sink != nullptr && sink->traits().responds;
}

bool follows_route(const plugin::graph_node& here) {
  return std::ranges::any_of(here.upstream(), [](const plugin::graph_node* node) {
    return node->as<plugin::http_route>() != nullptr;
  });
}

void warn_of_late_responses(const plugin::graph_node& here, plugin::lint_context& found) {
  if (!follows_route(here)) return;
  for (const auto* node : here.downstream()) {
    if (!sets_response(node)) continue;
    found.warning(
        *node, "this response reaches nobody: the caller has been answered at " + here.id->name());
  }
}

}  // namespace eddy::callers
