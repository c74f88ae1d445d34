#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/plugin/plan.hpp"

namespace eddy::plugin {

struct graph_node;
class lint_context;

using graph_nodes = std::span<const graph_node* const>;

/// The base of inputs, processors and outputs.
///
/// These functions are called on the prototype (see `plan`), and not on a running copy.
class component {
 public:
  virtual ~component() = default;

  /// Derives run-time state from the component's place in the pipeline's graph. It is called before
  /// any `lint`, once for each place where the config uses the component. The prototype is const,
  /// so keep the state behind a `shared_ptr`, which the running copies then share.
  virtual void resolve(const graph_node& /*here*/, graph_nodes /*all*/) const {}

  /// Reports config errors and warnings that depend on other components: see `lint.hpp`.
  virtual void lint(const graph_node& /*here*/, lint_context& /*found*/) const {}

  /// Returns the metadata keys that the component's own code sets. Callers cannot supply these
  /// keys. Leave out those that its mappings set, and those that are reserved in every config.
  virtual std::vector<std::string_view> metadata_keys() const { return {}; }

  /// Returns the `buffer_stage` that batches messages after this input or buffer, or before this
  /// output. Null if there is no batching policy.
  virtual const output_plan* batcher() const { return nullptr; }

  /// For a component that stores messages: returns a `source` that reads them back. They re-enter
  /// the pipeline just after this component.
  virtual std::optional<input_plan> backlog() const { return std::nullopt; }

  /// Returns an error while the component has no room to store more. Safe from any thread.
  virtual std::optional<error> storage_full() const { return std::nullopt; }

  /// Whether half of that room is used, so that what is optional should not be stored.
  virtual bool storage_half_full() const { return false; }
};

}  // namespace eddy::plugin
