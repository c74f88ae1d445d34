#pragma once

#include "core/config/node.hpp"
#include "core/value/value.hpp"

namespace eddy::fields {

/// Converts a config node to a value. A scalar is a string unless it is unquoted and valid JSON.
value to_value(const config::node& source);

}  // namespace eddy::fields
