#pragma once

#include <charconv>
#include <cmath>
#include <optional>
#include <string_view>
#include <type_traits>

namespace eddy {

/// Parses all of `text` as a number. Returns nullopt if it is not one, is not finite, or does not
/// fit. `base` is optional, and only for integers.
template <class Number, class... Base>
std::optional<Number> number_from(std::string_view text, Base... base) {
  Number number{};
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), number, base...);
  if (problem != std::errc{} || end != text.end()) return std::nullopt;
  if constexpr (std::is_floating_point_v<Number>) {
    if (!std::isfinite(number)) return std::nullopt;
  }
  return number;
}

/// Strips a leading plus sign, which `number_from` does not accept.
constexpr std::string_view without_plus(std::string_view text) {
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

}  // namespace eddy
