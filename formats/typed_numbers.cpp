#include "formats/typed_numbers.hpp"

#include <array>
#include <cmath>
#include <limits>

#include "core/base/number_text.hpp"

namespace eddy::formats {

value from_double(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  return number;
}

value from_float(float number) {
  std::array<char, 32> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), number).ptr;
  const auto shortest = number_from<double>({digits.cbegin(), end});
  // Rounding twice, to a double and then to a float, can give the float beside this one.
  return from_double(shortest && static_cast<float>(*shortest) == number ? *shortest : number);
}

std::optional<double> to_double(const value& number) {
  using range = std::numeric_limits<double>;
  if (!number.is_string()) return number.to_double();
  if (number.text() == "NaN") return range::quiet_NaN();
  if (number.text() == "Infinity") return range::infinity();
  if (number.text() == "-Infinity") return -range::infinity();
  return std::nullopt;
}

std::optional<float> to_float(const value& number) {
  const auto wide = to_double(number);
  if (!wide) return std::nullopt;
  const auto narrow = static_cast<float>(*wide);
  return std::isinf(narrow) == std::isinf(*wide) ? std::optional{narrow} : std::nullopt;
}

std::optional<std::int64_t> to_integer(const value& number) {
  if (number.type() == value::kind::integer) return number.as_integer();
  // From 2^53 on, a double may already have been rounded.
  const auto real = number.to_double();
  if (!real || std::trunc(*real) != *real || std::abs(*real) >= 0x1p53) return std::nullopt;
  return static_cast<std::int64_t>(*real);
}

}  // namespace eddy::formats
