#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "bloblang/expression.hpp"
#include "bloblang/syntax_error.hpp"

namespace eddy::bloblang {

enum class trust : std::uint8_t {
  full,
  /// The source can read and change its message, but nothing else on the host.
  sandboxed,
  /// The source may come from a caller. It is compiled like the body of a map, and can read only
  /// the value that it is applied to.
  none,
};

/// Compiles a mapping, with the files that it imports. Throws `syntax_error`.
program compile_program(std::string_view source, trust author = trust::full);

/// Formats the error with its position, as in "line 2, column 7: ...".
std::string locate(const syntax_error& problem, std::string_view source);

}  // namespace eddy::bloblang
