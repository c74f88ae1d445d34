#pragma once

#include <string>

namespace eddy::bloblang {

/// Returns the text of docs/bloblang-reference.md, which lists every function and method.
std::string reference();

}  // namespace eddy::bloblang
