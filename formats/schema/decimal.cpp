#include <algorithm>
#include <charconv>

#include "formats/schema/rules.hpp"

namespace eddy::json_schema {

decimal::decimal(const value& number) {
  const auto text = to_text(number);
  const auto mark = std::min(text.find_first_of("eE"), text.size());
  if (mark < text.size()) {
    const auto power = std::string_view{text}.substr(mark + (text[mark + 1] == '+' ? 2 : 1));
    // An exponent out of range is clamped, which gives the same result.
    using small = std::numeric_limits<std::int32_t>;
    std::int32_t read = power.starts_with('-') ? small::min() : small::max();
    std::from_chars(power.begin(), power.end(), read);
    exponent = read;
  }
  bool in_fraction = false;
  for (const char c : std::string_view{text}.substr(0, mark)) {
    in_fraction |= c == '.';
    if (c == '.' || c == '-') continue;
    if (c != '0' || !digits.empty()) digits += c;
    if (in_fraction) --exponent;
  }
  for (; digits.ends_with('0'); ++exponent) digits.pop_back();
  if (digits.empty()) exponent = 0;
}

bool is_multiple(const decimal& number, const decimal& divisor) {
  if (number.digits.empty()) return true;
  if (number.exponent < divisor.exponent) return false;
  const std::uint64_t modulus = std::stoull(divisor.digits);
  std::uint64_t rest = 0;
  for (const char c : number.digits) rest = (rest * 10 + static_cast<unsigned>(c - '0')) % modulus;
  // Further tens add only twos and fives, and the modulus has fewer than 64 of each.
  for (auto tens = std::min<std::int64_t>(number.exponent - divisor.exponent, 64); tens > 0;
       --tens) {
    rest = rest * 10 % modulus;
  }
  return rest == 0;
}

}  // namespace eddy::json_schema
