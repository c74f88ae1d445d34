#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "bloblang/arithmetic.hpp"
#include "bloblang/call.hpp"
#include "bloblang/library.hpp"
#include "core/base/number_text.hpp"
#include "core/base/text.hpp"

namespace eddy::bloblang {
namespace {

constexpr auto number_or_text = type::number | type::text;

/// Removes any sign. Returns whether it was a minus.
bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

/// Parses an integer in any base that Go's literals have: `0x1f`, `0b11`, `0o17` and `017`.
std::optional<wide_integer> parse_integer(std::string_view text) {
  const bool negative = take_sign(text);
  int base = 10;
  if (text.size() > 1 && text.front() == '0') {
    const char letter = ascii_lower(text[1]);
    base = letter == 'x' ? 16 : letter == 'b' ? 2 : 8;
    text.remove_prefix(base != 8 || letter == 'o' ? 2 : 1);
  }
  const auto magnitude = number_from<std::uint64_t>(text, base);
  if (!magnitude) return std::nullopt;
  return negative ? -wide_integer{*magnitude} : *magnitude;
}

/// Parses a decimal number. An integer stays exact, however long.
std::optional<value> parse_number(std::string_view text) {
  const bool negative = take_sign(text);
  if (text.empty() || text.starts_with('-')) return std::nullopt;
  const auto real = number_from<double>(text);
  if (!real) return std::nullopt;
  if (text.find_first_not_of("0123456789") != std::string_view::npos)
    return negative ? -*real : *real;
  if (*real == 0) return negative ? value{-0.0} : value{0};
  text.remove_prefix(text.find_first_not_of('0'));
  return value::numeral(std::string{negative ? "-" : ""}.append(text));
}

outcome as_number(const call& c, const outcome& given) {
  if (given->is_number()) return numeral_to_double(*given);
  if (!given->is_text()) return c.fail_type(number_or_text, given);
  if (auto number = parse_number(given->text())) return std::move(*number);
  return c.fail("the string is not a number", *given);
}

outcome as_bool(const call& c, const outcome& given) {
  if (const auto truth = truth_of(*given)) return *truth;
  if (!given->is_text()) return c.fail_type(type::boolean | number_or_text, given);
  const auto any_of = [&](auto... words) { return ((given->text() == words) || ...); };
  if (any_of("true", "True", "TRUE", "t", "T", "1")) return true;
  if (any_of("false", "False", "FALSE", "f", "F", "0")) return false;
  return c.fail("the string is not a bool", *given);
}

/// Converts the target. Returns the default, if given, when the target or the conversion fails.
template <outcome (*Convert)(const call&, const outcome&)>
outcome convert_or_default(call& c) {
  auto answer = c.evaluate_target();
  if (!answer.failed()) answer = Convert(c, answer);
  if (answer.failed() && c.given(0)) return c[0];
  return answer;
}

template <class Integer>
outcome as_integer(call& c) {
  const auto number = c.target().is_text() ? parse_integer(c.text()) : whole_number(c.target());
  if (!number) return c.fail("the value is not a whole number within 64 bits", c.target());
  if (*number < std::numeric_limits<Integer>::min() ||
      *number > std::numeric_limits<Integer>::max()) {
    return c.fail("the number is out of range for that type", c.target());
  }
  return static_cast<Integer>(*number);
}

outcome as_float64(call& c) {
  auto number = as_number(c, c.target_outcome());
  if (number.failed()) return number;
  return c.unwrap(to_double(*number).and_then(from_double));
}

/// Rounds to a float, and returns the double that prints with the same digits.
outcome as_float32(call& c) {
  auto number = as_float64(c);
  if (number.failed()) return number;
  if (std::abs(number->as_real()) > std::numeric_limits<float>::max()) {
    return c.fail("the number is out of range for that type", c.target());
  }
  return *number_from<double>(fmt::format("{}", static_cast<float>(number->as_real())));
}

template <class Integer>
void add_integer(library& to, std::string_view name) {
  to.method(name, number_or_text, "A whole number, or a string of one, if it fits that type.")
      .runs(as_integer<Integer>);
}

}  // namespace

void add_coercion(library& to) {
  to.topic("Types");
  to.method("type", type::any,
            "`null`, `bool`, `number`, `string`, `bytes`, `timestamp`, `array` or `object`.")
      .is(trait::constant_time)
      .runs([](call& c) -> outcome { return type_name(c.target_outcome()); });
  to.method("string", type::any, "Text as it is, and anything else as JSON.")
      .runs([](call& c) -> outcome {
        return c.target().is_string() ? c.take_target() : to_text(c.target());
      });
  to.method("bytes", type::any, "As `string`, but as bytes.").runs([](call& c) -> outcome {
    return c.target().is_bytes() ? c.take_target() : value::bytes(to_text(c.target()));
  });
  to.method("array", type::any, "An array as it is, and anything else inside one.")
      .runs([](call& c) -> outcome {
        return c.target().is_array() ? c.take_target() : value::array(1, c.target());
      });
  to.method("number", type::lazy, "A number, or a string of one, or else the default.")
      .takes({.name = "default", .accepts = type::number, .optional = true})
      .runs(convert_or_default<as_number>);
  to.method("bool", type::lazy, "A bool, a number or a string as a bool, or else the default.")
      .takes({.name = "default", .accepts = type::boolean, .optional = true})
      .runs(convert_or_default<as_bool>);
  add_integer<std::int8_t>(to, "int8");
  add_integer<std::int16_t>(to, "int16");
  add_integer<std::int32_t>(to, "int32");
  add_integer<std::int64_t>(to, "int64");
  add_integer<std::uint8_t>(to, "uint8");
  add_integer<std::uint16_t>(to, "uint16");
  add_integer<std::uint32_t>(to, "uint32");
  add_integer<std::uint64_t>(to, "uint64");
  to.method("float32", number_or_text, "The nearest 32-bit float.").runs(as_float32);
  to.method("float64", number_or_text, "The nearest 64-bit float.").runs(as_float64);
}

}  // namespace eddy::bloblang
