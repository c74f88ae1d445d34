#pragma once

#include <string>

namespace eddy::app {

/// Returns the Markdown reference of every config field and component, built from each `describe`.
std::string reference();

}  // namespace eddy::app
