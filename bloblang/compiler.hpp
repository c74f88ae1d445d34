#pragma once

#include <string_view>

#include "bloblang/expression.hpp"

namespace eddy::bloblang {

/// Compiles a mapping, with the files that it imports. Throws `syntax_error`.
program compile_program(std::string_view source);

}  // namespace eddy::bloblang
