#pragma once

#include <string>
#include <string_view>

#include "core/value/value.hpp"

/// Diffs for the failure reports of `eddy test`. A diff is a series of indented lines, each
/// starting with a line break. It is empty if there is no difference.
namespace eddy::app {

std::string text_difference(std::string_view expected, std::string_view received);

enum class extras : bool { differ, allowed };

/// Returns a line for each path that differs. `extra` says whether `received` may have additional
/// keys and items.
std::string json_difference(const value& expected, const value& received, extras extra);

/// Formats a body on one line: truncated if long, and quoted if it would be hard to read.
std::string printable_excerpt(std::string_view text);

}  // namespace eddy::app
