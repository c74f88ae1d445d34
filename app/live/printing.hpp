#pragma once

#include <string>

#include "core/value/value.hpp"

namespace eddy::app {

/// Formats a live request for a terminal: a heading, then each step with what it changed.
std::string describe_live_request(const value& record);

}  // namespace eddy::app
