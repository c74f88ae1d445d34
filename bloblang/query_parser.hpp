#pragma once

#include "bloblang/syntax.hpp"
#include "bloblang/token_cursor.hpp"

namespace eddy::bloblang {

/// Reads one query, and leaves the cursor after it. Throws `syntax_error`.
syntax::node parse_query(token_cursor& tokens);

}  // namespace eddy::bloblang
