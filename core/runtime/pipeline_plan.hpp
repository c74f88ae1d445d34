#pragma once

#include <optional>
#include <vector>

#include "core/plugin/plan.hpp"

namespace eddy::plugin {

/// The components of one pipeline.
struct pipeline_plan {
  input_plan input;
  /// A `buffer_stage`.
  std::optional<output_plan> buffer;
  std::vector<processor_plan> processors;
  output_plan output;
  output_plan dead_letters;

  /// Why requests cannot succeed now, if so. What is behind a buffer or a journal has no say.
  std::optional<error> refusal() const;

  /// Whether, beyond that, every output that a caller may wait for can be used.
  bool fully_connected() const;
};

}  // namespace eddy::plugin
