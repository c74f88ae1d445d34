#pragma once

#include <span>
#include <string_view>

namespace eddy::app {

struct console_file {
  std::string_view path;
  std::string_view content_type;
  std::string_view gzipped;
};

/// The console's bundle. console/build.js generates the definition. The bytes are constants, so
/// they are not even read from disk until a browser asks for them.
std::span<const console_file> console_files();

}  // namespace eddy::app
