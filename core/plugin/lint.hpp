#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "core/config/diagnostics.hpp"
#include "core/http/credentials.hpp"
#include "core/plugin/component.hpp"
#include "core/runtime/pipeline_plan.hpp"

/// The ways that a message can take through a pipeline, for checks that span several components.
namespace eddy::plugin {

/// A component in one place. A resource has a node for each reference to it.
struct graph_node {
  const identity* id;
  const component* prototype;
  /// Null for a component that the config does not name.
  const provenance* source;
  /// The processor that it is nested in, if any.
  const graph_node* enclosing;
  /// Its place among all nodes, in which no message goes backwards.
  std::size_t rank;
  std::vector<const graph_node*> previous;
  std::vector<const graph_node*> next;

  /// The nodes that a message may have passed before this one, and those that it may reach from
  /// here, by rank.
  std::vector<const graph_node*> upstream() const;
  std::vector<const graph_node*> downstream() const;

  /// Null unless the component is one.
  template <class Plugin>
  const Plugin* as() const {
    return dynamic_cast<const Plugin*>(prototype);
  }
};

/// What a review knows of the pipeline, and what comes of it.
class lint_context {
 public:
  explicit lint_context(config::diagnostics& problems) : problems_{&problems} {}

  void error(const graph_node& at, std::string message);
  void warning(const graph_node& at, std::string message);

  bool realtime = false;
  credential_names credentials;
  /// Every node, by rank.
  std::vector<const graph_node*> nodes;
  /// Becomes `pipeline_context::kept_outputs`.
  std::set<std::string> kept_outputs;

 private:
  config::diagnostics* problems_;
};

/// Has each component `lint` its place, and then calls `then`. The nodes last only for this call.
void lint(const pipeline_plan& plan, lint_context& found, const std::function<void()>& then = {});

}  // namespace eddy::plugin
