#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/base/extensible.hpp"
#include "core/config/diagnostics.hpp"
#include "core/http/credentials.hpp"
#include "core/plugin/component.hpp"

/// The pipeline as a graph of the paths that a message can take, for `resolve` and `lint`.
namespace eddy::plugin {

/// One use of a component. A resource has a node for each reference to it.
struct graph_node {
  const identity* id;
  const component* prototype;
  /// Null for a component that eddy added itself.
  const provenance* source;
  /// `source->written`, expanded. Null if `source` is.
  const config::node* written;
  /// The processor in which this one is nested, if any.
  const graph_node* enclosing;
  /// The node's index in topological order: every edge leads to a higher rank.
  std::size_t rank;
  std::vector<const graph_node*> previous;
  std::vector<const graph_node*> next;

  /// Returns the nodes that a message may have passed before this one, sorted by rank.
  std::vector<const graph_node*> upstream() const;
  /// Returns the nodes that a message may reach from this one, sorted by rank.
  std::vector<const graph_node*> downstream() const;

  /// Returns the prototype if it is a `Plugin`, and otherwise null.
  template <class Plugin>
  const Plugin* as() const {
    return dynamic_cast<const Plugin*>(prototype);
  }
};

/// Gives `lint` facts about the whole pipeline, and collects its errors and warnings.
class lint_context : public extensible {
 public:
  explicit lint_context(config::diagnostics& problems) : problems_{&problems} {}

  void error(const graph_node& at, std::string message);
  void warning(const graph_node& at, std::string message);

  bool realtime = false;
  credential_names credentials;
  /// Every node, sorted by rank.
  std::vector<const graph_node*> nodes;
  /// Becomes `pipeline_context::kept_outputs`.
  std::set<std::string> kept_outputs;

 private:
  config::diagnostics* problems_;
};

}  // namespace eddy::plugin
