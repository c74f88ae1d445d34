#pragma once

#include "bloblang/mapping.hpp"
#include "core/config/context.hpp"

namespace eddy::bloblang {

/// Reports a mapping that compiled, but would not do what was written in `source`: it has no
/// statement, or YAML has folded a later line into a comment. An empty string is a field left
/// unset.
bool check_mapping(const config::node& source, const mapping& compiled, const config::context& ctx);

}  // namespace eddy::bloblang
