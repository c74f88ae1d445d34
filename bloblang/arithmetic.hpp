#pragma once

#include <cstdint>
#include <optional>

#include "bloblang/outcome.hpp"

/// Numbers give the right result or none. Integers stay exact and never wrap; they turn into
/// doubles when they meet one, or in a division. Every operand must be a number.
namespace eddy::bloblang {

/// Holds any signed or unsigned 64-bit integer.
__extension__ using wide_integer = __int128;

/// The number, if it is held as an integer of either sign.
std::optional<wide_integer> exact_integer(const value& number);

/// The number, if it is whole and within 64 bits, however it is held.
std::optional<wide_integer> whole_number(const value& number);

/// The number without its fraction, if that fits.
std::optional<std::int64_t> truncated(const value& number);

attempt<value> from_integer(wide_integer number);
attempt<value> from_double(double number);
attempt<double> to_double(const value& number);

attempt<value> add(const value& a, const value& b);
attempt<value> subtract(const value& a, const value& b);
attempt<value> multiply(const value& a, const value& b);
attempt<value> divide(const value& a, const value& b);
/// Of the operands without their fractions, with the sign of `a`.
attempt<value> remainder(const value& a, const value& b);

}  // namespace eddy::bloblang
