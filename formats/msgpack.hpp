#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/value/value.hpp"

namespace eddy::msgpack {

/// Parses exactly one MessagePack value. Keys become strings. The timestamp is the only supported
/// extension. A failure is `fault::invalid`.
result<value> parse(std::string_view bytes, std::size_t max_depth);

/// Writes integers in their shortest form, and other numbers in 64 bits.
result<std::string> write(const value& document);

}  // namespace eddy::msgpack
