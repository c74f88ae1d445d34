#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/value/value.hpp"

/// Diffs for the failure reports of `eddy test`. A diff is a series of indented lines, each
/// starting with a line break. It is empty if there is no difference.
namespace eddy::app {

std::string text_difference(std::string_view expected, std::string_view received);

/// Takes a path, and the value that each side has there. Null means that it has none.
using difference_handler = std::function<void(const std::string&, const value*, const value*)>;

/// Reports each path at which two documents differ. A path is `root`, then a dot before each step.
void find_differences(const value& first, const value& second, const std::string& root,
                      const difference_handler& report);

enum class extras : bool { differ, allowed };

/// Returns a line for each path that differs. `extra` says whether `received` may have additional
/// keys and items.
std::string json_difference(const value& expected, const value& received, extras extra);

/// Formats a body on one line: truncated if long, and quoted if it would be hard to read.
std::string printable_excerpt(std::string_view text);

}  // namespace eddy::app
