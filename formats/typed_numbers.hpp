#pragma once

#include <cstdint>
#include <optional>

#include "core/value/value.hpp"

/// Converts between JSON's numbers and those of a schema. JSON has no NaN or infinity, so these are
/// the strings `NaN`, `Infinity` and `-Infinity`.
namespace eddy::formats {

value from_double(double number);
/// Gives the shortest decimal form, so that 0.1 does not become 0.10000000149011612.
value from_float(float number);

// These return nothing for a value of another kind, or one that the type cannot hold.
std::optional<double> to_double(const value& number);
std::optional<float> to_float(const value& number);
std::optional<std::int64_t> to_integer(const value& number);

}  // namespace eddy::formats
