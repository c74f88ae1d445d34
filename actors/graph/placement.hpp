#pragma once

#include <memory>

#include "core/base/usage_counter.hpp"
#include "core/plugin/host.hpp"

namespace eddy::actors {

class shard;

/// The shard and the pipeline that a component's actor is spawned in.
struct placement {
  shard* home;
  std::shared_ptr<const plugin::pipeline_context> pipeline;
  /// Counts in `graph::opening` until the plugin is open, or has failed to open.
  std::shared_ptr<usage_counter::reservation> opening;

  void abort(const plugin::identity& component, const std::exception& thrown) const {
    pipeline->abort(component.name() + ": " + thrown.what());
  }

  /// Runs `open`, and aborts the pipeline if it throws. Returns whether it succeeded.
  template <class Function>
  bool open(const plugin::identity& component, Function open) {
    bool opened = true;
    try {
      open();
    } catch (const std::exception& thrown) {
      abort(component, thrown);
      opened = false;
    }
    opening.reset();
    return opened;
  }
};

}  // namespace eddy::actors
