#pragma once

#include <cstddef>
#include <string>

#include "core/base/error.hpp"

namespace eddy {

/// All of a file, or a little more than `most` bytes of a longer one. It does not ask for the size,
/// which a pipe lacks. An error gives the cause alone.
result<std::string> read_bounded(const std::string& path, std::size_t most);

/// All of a small file that a config names. An error names the path and the cause.
result<std::string> read_file(const std::string& path);

/// The same for a file that must be UTF-8.
result<std::string> read_text_file(const std::string& path);

}  // namespace eddy
