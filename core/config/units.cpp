#include "core/config/units.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <span>

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace eddy::config {
namespace {

struct unit {
  std::string_view name;
  std::uint64_t scale;
};

constexpr std::uint64_t second = 1'000'000'000;
constexpr std::uint64_t minute = 60 * second;
constexpr std::uint64_t hour = 60 * minute;

// Both tables run from large to small, the order in which formatting tries them. Go accepts both
// the micro sign and the Greek mu.
constexpr auto time_units = std::to_array<unit>({{"d", 24 * hour},
                                                 {"h", hour},
                                                 {"m", minute},
                                                 {"s", second},
                                                 {"ms", 1'000'000},
                                                 {"us", 1'000},
                                                 {"\u00b5s", 1'000},
                                                 {"\u03bcs", 1'000},
                                                 {"ns", 1}});

constexpr auto size_units = std::to_array<unit>({{"TiB", 1ULL << 40U},
                                                 {"TB", 1'000'000'000'000},
                                                 {"GiB", 1ULL << 30U},
                                                 {"GB", 1'000'000'000},
                                                 {"MiB", 1ULL << 20U},
                                                 {"MB", 1'000'000},
                                                 {"KiB", 1ULL << 10U},
                                                 {"KB", 1'000},
                                                 {"", 1},
                                                 {"B", 1}});

constexpr std::string_view number_characters = "0123456789.";

/// Returns a decimal such as "1.5" or ".5" times `scale`. The whole part is computed exactly.
std::optional<std::uint64_t> scaled(std::string_view number, std::uint64_t scale) {
  if (number.empty() || number == "." || std::ranges::count(number, '.') > 1) return std::nullopt;
  const auto digits = take_front(number, number.find('.'));
  std::uint64_t whole = 0;
  if (std::from_chars(digits.begin(), digits.end(), whole).ec == std::errc::result_out_of_range) {
    return std::nullopt;
  }
  double fraction = 0;
  std::from_chars(number.begin(), number.end(), fraction);
  const auto part = static_cast<std::uint64_t>(std::round(fraction * static_cast<double>(scale)));
  if (whole > (std::numeric_limits<std::uint64_t>::max() - part) / scale) return std::nullopt;
  return whole * scale + part;
}

std::string in_largest_unit(std::uint64_t amount, std::span<const unit> units) {
  const auto fit = std::ranges::find_if(units, [&](unit u) { return amount % u.scale == 0; });
  return fmt::format("{}{}", amount / fit->scale, fit->name);
}

}  // namespace

std::optional<duration> parse_duration(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (text == "0") return duration::zero();
  if (text.empty()) return std::nullopt;

  duration total{};
  while (!text.empty()) {
    const auto number = take_front(text, text.find_first_not_of(number_characters));
    const auto name = take_front(text, text.find_first_of(number_characters));
    const auto* found = std::ranges::find(time_units, name, &unit::name);
    if (found == time_units.end()) return std::nullopt;
    const auto amount = scaled(number, found->scale);
    const auto room = static_cast<std::uint64_t>((duration::max() - total).count());
    if (!amount || *amount > room) return std::nullopt;
    total += duration{*amount};
  }
  return negative ? -total : total;
}

std::optional<duration> parse_go_duration(std::string_view text) {
  return text.find('d') == std::string_view::npos ? parse_duration(text) : std::nullopt;
}

std::string format_duration(duration span) {
  if (span == duration::zero()) return "0s";
  const bool negative = span < duration::zero();
  const auto count = static_cast<std::uint64_t>(span.count());
  auto left = negative ? -count : count;

  std::string text = negative ? "-" : "";
  if (left >= hour) text += fmt::format("{}h", left / hour);
  left %= hour;
  if (left >= minute) text += fmt::format("{}m", left / minute);
  left %= minute;
  return left == 0 ? text : text + in_largest_unit(left, time_units);
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  const auto number = take_front(text, text.find_first_not_of(number_characters));
  const auto* found = std::ranges::find_if(
      size_units, [name = trim(text)](unit u) { return equal_ignoring_case(u.name, name); });
  if (found == size_units.end()) return std::nullopt;
  // "1.5" is a forgotten unit, not a byte and a half.
  if (found->scale == 1 && number.find('.') != std::string_view::npos) return std::nullopt;
  return scaled(number, found->scale);
}

std::string format_size(std::uint64_t bytes) {
  return bytes == 0 ? "0" : in_largest_unit(bytes, size_units);
}

}  // namespace eddy::config
