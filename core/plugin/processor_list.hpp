#pragma once

#include <memory>
#include <vector>

#include "core/plugin/processor.hpp"

namespace eddy::plugin {

class hosted_processor;

/// A config field that holds nested processors. They run in order, inside their parent's actor.
struct processor_list {
  std::vector<processor_plan> plans;
  std::vector<std::shared_ptr<hosted_processor>> running;

  /// Starts a copy of each processor. Call it from the parent's `open`.
  void open(const host& parent);

  /// Runs `job` through the processors. They may leave several batches: see `delivery::flatten`.
  future<result<void>> process(delivery& job) const;
};

}  // namespace eddy::plugin

namespace eddy::config {

template <>
struct codec<plugin::processor_list> {
  static value_type type();
  static bool read(const node& source, plugin::processor_list& out, context& ctx);
};

}  // namespace eddy::config
