#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "bloblang/syntax.hpp"

namespace eddy::bloblang {

/// Parses a mapping. A bare query is returned as an assignment to `root`. Throws `syntax_error`.
std::vector<syntax::statement> parse_mapping(std::string_view source);

/// Parses the query at `offset`, and moves `offset` past the `}` that ends it. Throws
/// `syntax_error`.
syntax::node parse_interpolated_query(std::string_view source, std::size_t& offset);

}  // namespace eddy::bloblang
