#pragma once

#include <functional>

#include "core/plugin/lint.hpp"
#include "core/runtime/pipeline_plan.hpp"

namespace eddy::plugin {

/// Builds the pipeline's graph, calls `resolve` on every component, then `lint` on every component,
/// and finally `then`. The nodes live only during this call.
void check_graph(const pipeline_plan& plan, lint_context& found,
                 const std::function<void()>& then = {});

/// Visits the nodes of a checked pipeline's graph in topological order. They have no `written`, and
/// live only during this call.
void visit_graph(const pipeline_plan& plan, const std::function<void(const graph_node&)>& visit);

}  // namespace eddy::plugin
