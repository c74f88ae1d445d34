#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "core/plugin/output.hpp"

namespace eddy::plugin {

/// An output in the middle of a pipeline. Its one child is whatever follows it.
class buffer_stage : public output {
 public:
  std::vector<processor_plan> before;
  std::vector<processor_plan> after;

  /// How many deliveries it may keep unanswered while it waits for more. Sources read that much
  /// further ahead.
  virtual std::size_t holds() const { return 0; }

  /// A source has reached its end (`last`), or cannot read on until something is acknowledged.
  virtual void flush(bool /*last*/) {}

  /// The pipeline takes no new callers, so those it has must not wait for others.
  virtual void drain() {}
};

/// The top-level `buffer`, between the input and the processors.
class buffer : public buffer_stage {
 public:
  using kind = buffer;
  static constexpr std::string_view kind_name = "buffer";
};

inline const buffer_stage& buffer_stage_of(const output_plan& plan) {
  return static_cast<const buffer_stage&>(*plan.prototype);
}

inline output_plan as_output(const buffer_plan& plan) {
  const auto copy = [copy = plan.copy](const output& from) -> std::unique_ptr<output> {
    return copy(static_cast<const buffer&>(from));
  };
  return {plan.id, plan.prototype, copy, {}, plan.source};
}

}  // namespace eddy::plugin
