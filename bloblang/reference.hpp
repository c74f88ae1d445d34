#pragma once

#include <string>

namespace eddy::bloblang {

/// Every function and method, in Markdown: the text of docs/bloblang-reference.md.
std::string reference();

}  // namespace eddy::bloblang
