#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

#include <openssl/bn.h>

#include "bloblang/arithmetic.hpp"
#include "bloblang/call.hpp"
#include "bloblang/library.hpp"

namespace eddy::bloblang {
namespace {

outcome apply_to_double(const call& c, double (*operation)(double)) {
  return c.unwrap(to_double(c.target()).map(operation).and_then(from_double));
}

/// Rounds the target. Returns an integer if the result fits in one.
outcome round_with(call& c, double (*rounding)(double)) {
  if (exact_integer(c.target())) return c.take_target();
  auto rounded = apply_to_double(c, rounding);
  if (const auto integer = truncated(*rounded)) return *integer;
  return rounded;
}

outcome absolute(call& c) {
  if (const auto integer = exact_integer(c.target())) {
    return c.unwrap(from_integer(*integer < 0 ? -*integer : *integer));
  }
  if (c.target().is_long_integer()) {
    return value::numeral(c.text().substr(c.text().starts_with('-') ? 1 : 0));
  }
  return apply_to_double(c, std::fabs);
}

/// Returns nullopt unless both operands are integers, and the result is one that fits in 64 bits.
std::optional<value> exact_power(const value& base, const value& exponent) {
  const auto times = exact_integer(exponent);
  if (!exact_integer(base) || !times || *times < 0 || *times >= 64) return std::nullopt;
  fallible<value> power = value{1};
  for (auto left = *times; left > 0 && power; --left) power = multiply(*power, base);
  return power ? std::optional{*power} : std::nullopt;
}

outcome power(call& c) {
  if (auto exact = exact_power(c.target(), c[0])) return std::move(*exact);
  const auto base = to_double(c.target());
  const auto exponent = to_double(c[0]);
  if (!base || !exponent) return c.fail((base ? exponent : base).error());
  return c.unwrap(from_double(std::pow(*base, *exponent)));
}

outcome sum(call& c) {
  if (c.target().is_number()) return c.take_target();
  value total = 0;
  for (const auto& item : c.items()) {
    if (!item.is_number()) return c.fail_type(type::number, item);
    auto next = add(total, item);
    if (!next) return c.fail(next.error());
    total = std::move(*next);
  }
  return total;
}

outcome extreme(const call& c, std::partial_ordering better) {
  if (c.items().empty()) return c.fail("the array is empty");
  const value* best = &c.items().front();
  for (const auto& item : c.items()) {
    if (!item.is_number()) return c.fail_type(type::number, item);
    if (compare_numbers(item, *best) == better) best = &item;
  }
  return numeral_to_double(*best);
}

outcome cosine_similarity(call& c) {
  const auto a = c[0].items();
  const auto b = c[1].items();
  if (a.size() != b.size()) return c.fail("the vectors differ in length");
  c.run().spend_on(c[0]);
  double product = 0;
  double squares_a = 0;
  double squares_b = 0;
  for (std::size_t index = 0; index < a.size(); ++index) {
    const auto x = a[index].to_double();
    const auto y = b[index].to_double();
    if (!x || !y) return c.fail_type(type::number, x ? b[index] : a[index]);
    product += *x * *y;
    squares_a += *x * *x;
    squares_b += *y * *y;
  }
  if (squares_a == 0 || squares_b == 0) return c.fail("a vector is empty or all zeros");
  return c.unwrap(from_double(product / (std::sqrt(squares_a) * std::sqrt(squares_b))));
}

/// Adds `extra` to an unsigned big-endian number, and returns the sum in decimal.
std::string decimal_digits(std::string_view bytes, unsigned extra) {
  const std::unique_ptr<BIGNUM, decltype(&BN_free)> number{
      BN_bin2bn(reinterpret_cast<const unsigned char*>(bytes.data()),
                static_cast<int>(bytes.size()), nullptr),
      BN_free};
  if (!number || BN_add_word(number.get(), extra) != 1) throw std::bad_alloc{};
  const std::unique_ptr<char, void (*)(char*)> digits{BN_bn2dec(number.get()),
                                                      [](char* text) { OPENSSL_free(text); }};
  if (!digits) throw std::bad_alloc{};
  return digits.get();
}

outcome parse_big_decimal(call& c) {
  std::string bytes{c.text()};
  if (bytes.empty()) return c.fail("there are no bytes to parse");
  // Changing the base takes quadratic time.
  c.run().spend(bytes.size() * bytes.size() / 1024);
  const bool negative = static_cast<unsigned char>(bytes.front()) >= 0x80;
  if (negative) std::ranges::transform(bytes, bytes.begin(), std::bit_not<char>{});
  auto digits = decimal_digits(bytes, negative ? 1 : 0);
  const auto scale = static_cast<std::size_t>(c.integer(0));
  if (digits.size() <= scale) digits.insert(0, scale + 1 - digits.size(), '0');
  if (scale > 0) digits.insert(digits.size() - scale, 1, '.');
  return negative ? '-' + digits : digits;
}

}  // namespace

void add_numbers(library& to) {
  to.topic("Numbers");
  to.pure_function("pi", "The number π.").runs([](call&) -> outcome { return std::numbers::pi; });
  to.method("abs", type::number, "The number without its sign.").runs(absolute);
  to.method("ceil", type::number, "The nearest integer that is not less.").runs([](call& c) {
    return round_with(c, std::ceil);
  });
  to.method("floor", type::number, "The nearest integer that is not greater.").runs([](call& c) {
    return round_with(c, std::floor);
  });
  to.method("round", type::number, "The nearest integer, with halves going away from zero.")
      .runs([](call& c) { return round_with(c, std::round); });
  to.method("pow", type::number, "The number raised to a power.")
      .takes("exponent", type::number)
      .runs(power);
  to.method("log", type::number, "The natural logarithm.").runs([](call& c) {
    return apply_to_double(c, std::log);
  });
  to.method("log10", type::number, "The logarithm to base 10.").runs([](call& c) {
    return apply_to_double(c, std::log10);
  });
  to.method("sin", type::number, "The sine of an angle in radians.").runs([](call& c) {
    return apply_to_double(c, std::sin);
  });
  to.method("cos", type::number, "The cosine of an angle in radians.").runs([](call& c) {
    return apply_to_double(c, std::cos);
  });
  to.method("tan", type::number, "The tangent of an angle in radians.").runs([](call& c) {
    return apply_to_double(c, std::tan);
  });
  to.method("sum", type::array | type::number, "The total of the numbers.").runs(sum);
  to.method("max", type::array, "The greatest of the numbers.").runs([](call& c) {
    return extreme(c, std::partial_ordering::greater);
  });
  to.method("min", type::array, "The least of the numbers.").runs([](call& c) {
    return extreme(c, std::partial_ordering::less);
  });
  to.pure_function("cosine_similarity", "The cosine of the angle between two vectors.")
      .takes("a", type::array)
      .takes("b", type::array)
      .runs(cosine_similarity);
  to.method("parse_big_decimal", type::text,
            "A decimal as Kafka Connect and Debezium send it, in big-endian two's complement, as a "
            "string with `scale` decimals.")
      .takes("scale", type::integer)
      .checks([](const call& c) -> fallible<void> {
        if (c.integer(0) < 0 || c.integer(0) > 16383)
          return refusal("scale must be from 0 to 16383");
        return {};
      })
      .runs(parse_big_decimal);
}

}  // namespace eddy::bloblang
