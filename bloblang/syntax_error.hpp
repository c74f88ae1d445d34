#pragma once

#include <cstddef>
#include <string>

namespace eddy::bloblang {

/// Why a mapping or an interpolation does not compile.
struct syntax_error {
  std::size_t offset = 0;  ///< In bytes, from the start of the source.
  std::string message;
  /// Whether a file that the source names cannot be read, which may differ where the config runs.
  bool missing_file = false;
};

}  // namespace eddy::bloblang
