#pragma once

#include "core/plugin/lint.hpp"
#include "core/runtime/branch_receipts.hpp"

namespace eddy::batching {

/// What a batch stage has to know about the components that follow it.
struct downstream {
  /// Whether a component may set a response. A request that wants one is then not batched with
  /// others, and stays on its shard.
  bool responds = false;
  /// Whether outputs may get some of a batch, without its outcome saying which messages.
  bool delivers_in_part = false;
  /// The fan-outs that a member could repeat when it is sent again.
  plugin::branch_list branches;
  /// Whether an ordered batch must wait for the outcome of the one before. That one may fail as a
  /// whole, and its members are then sent again.
  bool needs_turns = false;

  /// Adds what follows one use of the stage.
  void add(const plugin::graph_node& stage);
};

}  // namespace eddy::batching
