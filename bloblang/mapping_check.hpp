#pragma once

#include "bloblang/mapping.hpp"
#include "core/config/context.hpp"

namespace eddy::bloblang {

/// Reports a mapping that compiles but would not do what its author meant: it has no statement, or
/// YAML has folded a later line into a comment. Returns false if it reported one. An empty string
/// passes, since it means that the field is unset.
bool check_mapping(const config::node& source, const mapping& compiled, const config::context& ctx);

}  // namespace eddy::bloblang
