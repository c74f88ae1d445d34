#pragma once

#include <cstddef>
#include <string>

#include "core/base/error.hpp"

/// Blocking reads of whole files.
namespace eddy {

/// Reads a file, and stops once it has more than `limit` bytes. It does not ask for the size, so it
/// works on pipes too. The error gives the cause without the path.
result<std::string> read_bounded(const std::string& path, std::size_t limit);

/// Reads a file of up to 16 MiB, such as one that a config names. The error gives the path and the
/// cause.
result<std::string> read_file(const std::string& path);

/// Like `read_file`, but also fails if the file is not UTF-8.
result<std::string> read_text_file(const std::string& path);

}  // namespace eddy
