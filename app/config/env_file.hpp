#pragma once

#include <string>

namespace eddy::app {

/// Sets the variables of a dotenv file, replacing existing values. Throws if the file is unreadable
/// or malformed.
void import_env_file(const std::string& path);

}  // namespace eddy::app
