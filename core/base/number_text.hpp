#pragma once

#include <charconv>
#include <cmath>
#include <optional>
#include <string_view>
#include <type_traits>

namespace eddy {

/// The number that all of `text` spells, if it is finite and fits. An integer may have a `base`.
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

/// For where a number may have a plus sign, which `number_from` refuses.
constexpr std::string_view without_plus(std::string_view text) {
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

}  // namespace eddy
