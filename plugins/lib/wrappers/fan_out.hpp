#pragma once

#include <cstddef>
#include <vector>

#include "core/plugin/output.hpp"
#include "core/runtime/batch_results.hpp"

/// Sends one delivery to several child outputs, for `broker` and `switch`.
namespace eddy::wrappers {

/// How the outcomes of the branches become one.
enum class join : std::uint8_t {
  all,        ///< Waits for every branch.
  fail_fast,  ///< Returns as soon as one branch fails outright.
};

/// Waits for the branches, and merges their outcomes in the order given.
future<outcome> gather(std::vector<future<outcome>> branches, join how = join::all);

/// Whether a branch is a mirror, which cannot delay or fail the delivery. A mirror with its own
/// `processors` does not count: they run on the caller's message, while the caller waits.
bool is_mirror(const plugin::output_plan& plan);

/// Whether a body can stream to all these branches. Only one may read it, and mirrors follow that.
constexpr bool can_stream(std::size_t branches, std::size_t mirrors) {
  return branches <= 1 || branches - mirrors == 1;
}

struct branch {
  std::size_t child = 0;
  bool is_mirror = false;
  delivery job;
  /// Where its messages are in the whole delivery. Empty if it has them all.
  positions part;
};

/// Sends to all branches at once. The bodies must be in memory, unless `can_stream` is true.
future<outcome> fan_out(std::vector<branch> branches, plugin::child_outputs& children,
                        join how = join::all);

/// Like `fan_out`, but keeps a result for each of the delivery's `count` messages.
future<outcome> fan_out_by_message(std::vector<branch> branches, std::size_t count,
                                   plugin::child_outputs& children);

}  // namespace eddy::wrappers
