#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "bloblang/mapping.hpp"
#include "core/async/future.hpp"
#include "core/async/scheduler.hpp"
#include "core/message/message.hpp"

/// Matches messages to cases, for the `switch` output and the `switch` processor.
namespace eddy::evaluation {

struct case_test {
  /// An empty check passes every message.
  bloblang::mapping check;
  /// Whether a message that passes is tested against the later cases too.
  bool continues = false;

  /// Lets an errored message that passed go on to outputs, if this check reads the message's error.
  void mark_error_routed(message& passed) const {
    if (passed.error && check.reads_error()) passed.error_routed = true;
  }
};

/// The result of the checks for one message.
struct case_match {
  /// The indexes of the cases that the message passed, in order.
  std::vector<std::size_t> cases;
  /// Set if a check failed to evaluate. Later checks were not run.
  std::optional<error> failure;
};

/// Runs the checks, and returns one match for each message. This may change `messages`: when a
/// check reads bodies, streams are collected and multipart bodies are split.
future<result<std::vector<case_match>>> match_cases(std::span<const case_test> tests,
                                                    batch& messages, scheduler& loop);

}  // namespace eddy::evaluation
