#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/value/value.hpp"

namespace eddy::msgpack {

/// Reads the only value. Keys become strings, and the only extension is the timestamp.
/// A failure is `fault::invalid`.
result<value> parse(std::string_view bytes, std::size_t max_depth);

/// Integers take their shortest form, and other numbers 64 bits.
result<std::string> write(const value& document);

}  // namespace eddy::msgpack
