#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "core/plugin/output.hpp"

namespace eddy::plugin {

/// A stage that holds messages in mid-pipeline: a buffer or a batching policy.
///
/// It is hosted as an output whose one child is the rest of the pipeline.
class buffer_stage : public output {
 public:
  /// Processors that run just before and just after this stage.
  std::vector<processor_plan> before;
  std::vector<processor_plan> after;

  /// Returns how many deliveries it may hold unacknowledged while it waits for more. Sources read
  /// that much further ahead.
  virtual std::size_t max_held() const { return 0; }

  /// Called when a source has ended (`last`), or cannot read more until it gets an acknowledgement.
  virtual void flush(bool /*last*/) {}

  /// Called when the pipeline stops accepting requests. Callers must no longer wait for others.
  virtual void drain() {}
};

/// The top-level `buffer`, between the input and the processors.
class buffer : public buffer_stage {
 public:
  using kind = buffer;
  static constexpr std::string_view kind_name = "buffer";
};

/// Returns the prototype of a plan that is known to be a buffer stage.
inline const buffer_stage& buffer_stage_of(const output_plan& plan) {
  return static_cast<const buffer_stage&>(*plan.prototype);
}

/// Returns the buffer's plan as an output's, which is how it is hosted.
inline output_plan as_output(const buffer_plan& plan) {
  return {plan.id, plan.prototype, plan.copy, {}, plan.source};
}

}  // namespace eddy::plugin
