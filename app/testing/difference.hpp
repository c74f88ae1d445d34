#pragma once

#include <string>
#include <string_view>

#include "core/value/value.hpp"

/// Says how two things differ, in indented lines that each start with a line break. Empty if they
/// do not.
namespace eddy::app {

std::string text_difference(std::string_view expected, std::string_view received);

enum class extras : bool { differ, allowed };

/// A line for each place, by its path. `surplus` is about further keys and items in `received`.
std::string json_difference(const value& expected, const value& received, extras surplus);

/// A body on one line: as it is if that is plain to read, and otherwise quoted, or cut.
std::string legible(std::string_view text);

}  // namespace eddy::app
