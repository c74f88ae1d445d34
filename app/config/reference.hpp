#pragma once

#include <string>

namespace eddy::app {

/// Every config field and component, in Markdown, from their declarations.
std::string reference();

}  // namespace eddy::app
