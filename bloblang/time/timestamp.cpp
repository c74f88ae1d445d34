#include "bloblang/time/timestamp.hpp"

#include <array>
#include <charconv>

#include "bloblang/time/layout.hpp"
#include "bloblang/time/zone.hpp"

namespace eddy::bloblang {
namespace {

auto time_out_of_range() { return refusal("the time is out of range"); }

/// Converts through decimal digits, since the double nearest to 1700000000.123 is 93 ns early.
std::optional<wide_integer> seconds_in_nanoseconds(const value& number) {
  if (const auto whole = exact_integer(number)) return *whole * nanoseconds_per_second;
  if (const auto as_written = read_billionths(number.text())) return as_written;
  const auto real = number.to_double();
  if (!real) return std::nullopt;
  std::array<char, 400> digits{};
  const char* end =
      std::to_chars(digits.begin(), digits.end(), *real, std::chars_format::fixed).ptr;
  return read_billionths({digits.data(), end});
}

}  // namespace

fallible<timestamp> to_timestamp(const value& given) {
  static const time_layout rfc3339{time_layout::rfc3339};
  if (given.type() == value::kind::timestamp) return given.as_timestamp();
  if (given.is_text()) {
    return rfc3339.parse(given.text()).map_error([](const std::string& why) {
      return "the string is not an RFC 3339 time (" + why + ")";
    });
  }
  const auto nanoseconds = seconds_in_nanoseconds(given);
  if (!nanoseconds) return time_out_of_range();
  return shifted({.zone = local_zone}, *nanoseconds);
}

fallible<timestamp> shifted(timestamp moment, wide_integer nanoseconds) {
  // About a billion years, which the C library's calendar can still count.
  constexpr auto furthest = wide_integer{nanoseconds_per_second} << 55U;
  const auto total = nanoseconds_since_epoch(moment) + nanoseconds;
  if (total < -furthest || total > furthest) return time_out_of_range();
  const auto fraction = (total + furthest) % nanoseconds_per_second;
  moment.seconds = static_cast<std::int64_t>((total - fraction) / nanoseconds_per_second);
  moment.nanoseconds = static_cast<std::uint32_t>(fraction);
  return moment.zone == 0 ? moment : in_zone(moment, moment.zone);
}

std::optional<wide_integer> read_billionths(std::string_view decimal) {
  constexpr std::size_t max_digits = 19;
  const bool negative = decimal.starts_with('-');
  if (negative) decimal.remove_prefix(1);
  const auto whole = decimal.substr(0, decimal.find_first_of(".,"));
  const auto fraction = decimal.substr(std::min(whole.size() + 1, decimal.size()));
  auto digits = std::string{whole}.append(fraction);
  if (digits.empty() || whole.size() > max_digits ||
      digits.find_first_not_of("0123456789") != std::string::npos) {
    return std::nullopt;
  }
  digits.resize(whole.size() + 9, '0');
  wide_integer billionths = 0;
  for (const char digit : digits) billionths = (billionths * 10) + (digit - '0');
  return negative ? -billionths : billionths;
}

}  // namespace eddy::bloblang
