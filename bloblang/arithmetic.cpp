#include "bloblang/arithmetic.hpp"

#include <cmath>
#include <functional>
#include <limits>

namespace eddy::bloblang {
namespace {

constexpr wide_integer least_signed = std::numeric_limits<std::int64_t>::min();
constexpr wide_integer max_signed = std::numeric_limits<std::int64_t>::max();
constexpr wide_integer max_unsigned = std::numeric_limits<std::uint64_t>::max();

auto overflow() { return refusal("the result does not fit in a 64-bit integer"); }
auto division_by_zero() { return refusal("attempted to divide by zero"); }

/// Also true for integers that are too long to compute with.
bool is_integer(const value& number) { return exact_integer(number) || number.is_long_integer(); }

/// Returns the number without its fraction, if that fits in a signed or unsigned 64-bit integer.
std::optional<wide_integer> integer_part(const value& number) {
  if (const auto exact = exact_integer(number)) return exact;
  const auto real = number.to_double();
  if (!real || number.is_long_integer() || *real < -0x1p63 || *real >= 0x1p64) return std::nullopt;
  return static_cast<wide_integer>(*real);
}

/// Applies an operator. `on_integers` stores its result and returns whether it overflowed.
template <class OnIntegers, class OnDoubles>
fallible<value> combine(const value& a, const value& b, OnIntegers on_integers,
                        OnDoubles on_doubles) {
  if (is_integer(a) && is_integer(b)) {
    const auto x = exact_integer(a);
    const auto y = exact_integer(b);
    wide_integer exact = 0;
    if (!x || !y || on_integers(*x, *y, exact)) return overflow();
    // Signed operands give a signed result.
    if (exact > max_signed && *x <= max_signed && *y <= max_signed) return overflow();
    return from_integer(exact);
  }
  const auto x = to_double(a);
  const auto y = to_double(b);
  if (!x || !y) return refusal((x ? y : x).error());
  return from_double(on_doubles(*x, *y));
}

}  // namespace

std::optional<wide_integer> exact_integer(const value& number) {
  if (number.type() == value::kind::integer) return number.as_integer();
  if (number.type() == value::kind::unsigned_integer) return number.as_unsigned();
  return std::nullopt;
}

std::optional<wide_integer> whole_number(const value& number) {
  const auto part = integer_part(number);
  return part && static_cast<double>(*part) == number.to_double() ? part : std::nullopt;
}

std::optional<std::int64_t> truncated(const value& number) {
  const auto part = integer_part(number);
  if (!part || *part > max_signed) return std::nullopt;
  return static_cast<std::int64_t>(*part);
}

fallible<value> from_integer(wide_integer number) {
  if (number < least_signed || number > max_unsigned) return overflow();
  if (number > max_signed) return value{static_cast<std::uint64_t>(number)};
  return value{static_cast<std::int64_t>(number)};
}

fallible<value> from_double(double number) {
  if (!std::isfinite(number)) return refusal("the result is not a finite number");
  return value{number};
}

fallible<double> to_double(const value& number) {
  if (const auto real = number.to_double()) return *real;
  return refusal("the number is too large to compute with");
}

fallible<value> add(const value& a, const value& b) {
  return combine(
      a, b, [](auto x, auto y, auto& sum) { return __builtin_add_overflow(x, y, &sum); },
      std::plus{});
}

fallible<value> subtract(const value& a, const value& b) {
  return combine(
      a, b, [](auto x, auto y, auto& rest) { return __builtin_sub_overflow(x, y, &rest); },
      std::minus{});
}

fallible<value> multiply(const value& a, const value& b) {
  return combine(
      a, b, [](auto x, auto y, auto& product) { return __builtin_mul_overflow(x, y, &product); },
      std::multiplies{});
}

fallible<value> divide(const value& a, const value& b) {
  const auto x = to_double(a);
  const auto y = to_double(b);
  if (!x || !y) return refusal((x ? y : x).error());
  if (*y == 0) return division_by_zero();
  return from_double(*x / *y);
}

fallible<value> remainder(const value& a, const value& b) {
  const auto x = integer_part(a);
  const auto y = integer_part(b);
  if (!x || !y) return refusal("an operand does not fit in a 64-bit integer");
  if (*y == 0) return division_by_zero();
  return from_integer(*x % *y);
}

}  // namespace eddy::bloblang
