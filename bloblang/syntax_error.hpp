#pragma once

#include <cstddef>
#include <string>

namespace eddy::bloblang {

/// Why a mapping or an interpolation does not compile.
struct syntax_error {
  std::size_t offset = 0;  ///< In bytes, from the start of the source.
  std::string message;
};

}  // namespace eddy::bloblang
