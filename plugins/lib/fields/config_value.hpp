#pragma once

#include "core/config/node.hpp"
#include "core/value/value.hpp"

namespace eddy::fields {

/// A piece of a config as JSON. A scalar is a string unless, without quotes, it reads as JSON.
value to_value(const config::node& source);

}  // namespace eddy::fields
