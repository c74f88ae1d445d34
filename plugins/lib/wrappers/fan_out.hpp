#pragma once

#include <cstddef>
#include <vector>

#include "core/plugin/output.hpp"

/// Sending to several children, for the outputs that do.
namespace eddy::wrappers {

/// Merges the outcomes of branches that end in any order. With `fail_fast`, an outright failure
/// does not wait for the rest.
future<outcome> gather(std::vector<future<outcome>> branches, bool fail_fast = false);

/// Whether a branch only looks on. Processors in front of a mirror work on the caller's own
/// message and time, which makes it a branch like any other.
bool is_mirror(const plugin::output_plan& plan);

/// Whether a body can go to all these branches while it is still arriving.
constexpr bool can_stream(std::size_t branches, std::size_t mirrors) {
  return branches <= 1 || branches - mirrors == 1;
}

struct branch {
  std::size_t child = 0;
  bool mirrors = false;
  delivery job;
};

/// Sends to all branches at once. Their bodies are whole, unless they `can_stream`.
future<outcome> fan_out(std::vector<branch> branches, plugin::child_outputs& children,
                        bool fail_fast = false);

}  // namespace eddy::wrappers
