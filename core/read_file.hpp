#pragma once

#include <string>

#include "core/error.hpp"

namespace eddy {

/// All of a small file that a config names. An error names the path and the cause.
result<std::string> read_file(const std::string& path);

}  // namespace eddy
