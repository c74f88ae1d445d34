#pragma once

#include <optional>

#include "core/plugin/plan.hpp"

namespace eddy::plugin {

struct graph_node;
class lint_context;

/// What inputs, processors and outputs have in common. All of it is asked of the prototype.
class component {
 public:
  virtual ~component() = default;

  /// Checks its place in the pipeline, once the whole config has been read: see `flow.hpp`.
  virtual void lint(const graph_node& /*here*/, lint_context& /*found*/) const {}

  /// The `buffer_stage` that gathers messages after this input or buffer, or before this output.
  virtual const output_plan* batcher() const { return nullptr; }

  /// A `source` of the messages that this component has stored, which go on from where it stands.
  virtual std::optional<input_plan> backlog() const { return std::nullopt; }

  /// Why it cannot store more just now, if so. Safe from any thread.
  virtual std::optional<error> storage_full() const { return std::nullopt; }
};

}  // namespace eddy::plugin
