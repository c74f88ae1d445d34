#pragma once

#include <cstdint>
#include <optional>

#include "bloblang/outcome.hpp"

/// Bloblang's arithmetic, which fails rather than give a wrong result. Integers stay exact and
/// never wrap. They become doubles in a division, or when the other operand is a double. Every
/// operand must be a number.
namespace eddy::bloblang {

/// Holds any signed or unsigned 64-bit integer.
__extension__ using wide_integer = __int128;

/// Returns the number if it is stored as a signed or unsigned integer.
std::optional<wide_integer> exact_integer(const value& number);

/// Returns the number if it is whole and fits in 64 bits, however it is stored.
std::optional<wide_integer> whole_number(const value& number);

/// Returns the number without its fraction, if that fits.
std::optional<std::int64_t> truncated(const value& number);

fallible<value> from_integer(wide_integer number);
fallible<value> from_double(double number);
fallible<double> to_double(const value& number);

fallible<value> add(const value& a, const value& b);
fallible<value> subtract(const value& a, const value& b);
fallible<value> multiply(const value& a, const value& b);
fallible<value> divide(const value& a, const value& b);
/// Truncates both operands to integers first. The result has the sign of `a`.
fallible<value> remainder(const value& a, const value& b);

}  // namespace eddy::bloblang
