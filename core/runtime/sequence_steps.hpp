#pragma once

#include <vector>

#include "core/plugin/output.hpp"

/// How a dead letter from a branch of a sequential fan-out goes on to the later branches.
namespace eddy::plugin {

/// An output within a sequential fan-out, whose dead letters have not reached the later branches.
struct sequence_step {
  const identity* output;
  /// The branches to skip, so that such a letter goes only to this output and to the later ones.
  std::vector<branch_path> skipped;
};

/// Returns the outputs in `top` that get messages just as it does, if it is a sequential fan-out.
std::vector<sequence_step> steps_of(const output_plan& top);

/// Whether every dead letter from this branch of a sequential fan-out is one of its `steps_of`.
bool resumes_sequence(const identity& parent, const output_plan& branch);

}  // namespace eddy::plugin
