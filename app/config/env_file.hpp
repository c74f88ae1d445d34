#pragma once

#include <string>

namespace eddy::app {

/// Sets the variables of a dotenv file, over any that are set. Throws if it cannot be read.
void import_env_file(const std::string& path);

}  // namespace eddy::app
