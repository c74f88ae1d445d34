#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "bloblang/mapping.hpp"
#include "core/async/future.hpp"
#include "core/async/scheduler.hpp"
#include "core/message/message.hpp"

/// How the `switch` output and the `switch` processor choose.
namespace eddy::evaluation {

struct case_test {
  /// An empty one passes every message.
  bloblang::mapping check;
  /// Whether a message that passes is tested against the later cases too.
  bool goes_on = false;

  /// Lets a flagged message that passed go on to outputs, if this check asked about its flag.
  void admit(message& passed) const {
    if (passed.error && check.reads_error()) passed.error_routed = true;
  }
};

/// What the checks made of one message.
struct case_match {
  /// Those that it passed, in order.
  std::vector<std::size_t> cases;
  /// Why a check gave no answer. No later one was asked.
  std::optional<error> failure;
};

/// One match for each of `messages`, as they are afterwards: a body is collected, and a multipart
/// one split, only once it reaches a check that reads it.
future<result<std::vector<case_match>>> match_cases(std::span<const case_test> tests,
                                                    batch& messages, scheduler& loop);

}  // namespace eddy::evaluation
