#pragma once

#include <optional>
#include <vector>

#include "core/plugin/plan.hpp"

namespace eddy::plugin {

/// The components of one pipeline.
struct pipeline_plan {
  input_plan input;
  /// The top-level `buffer`, if there is one. Its prototype is a `buffer_stage`.
  std::optional<output_plan> buffer;
  std::vector<processor_plan> processors;
  output_plan output;
  output_plan dead_letters;
  /// The backlog of the dead letters that are to be sent again.
  std::optional<input_plan> retried_letters;

  /// Returns an error if no request can succeed right now. Components after a buffer or a journal
  /// are not asked.
  std::optional<error> refusal() const;

  /// Returns an error if no input can read, or if one has never been able to. A later outage of one
  /// input among several does not count, because the others still need their traffic.
  std::optional<error> input_failure() const;

  /// Returns the `refusal` or the `input_failure`.
  std::optional<error> unready() const;

  /// Whether the pipeline is ready, and every output that a caller may wait for is usable.
  bool fully_connected() const;
};

}  // namespace eddy::plugin
