#pragma once

#include <cstdint>

#include "core/base/text.hpp"

namespace eddy::json {

enum class number_problem : std::uint8_t { none, no_digits, no_fraction, no_exponent };

/// Moves `next` past a JSON number, or to where it goes wrong. The text must be terminated.
template <class Char>
number_problem skip_number(Char*& next) {
  const auto take = [&](char one, char other) {
    const bool found = *next == one || *next == other;
    if (found) ++next;
    return found;
  };
  const auto take_digits = [&] {
    const auto* first = next;
    while (is_digit(*next)) ++next;
    return next != first;
  };
  take('-', '-');
  if (!take('0', '0') && !take_digits()) return number_problem::no_digits;
  if (take('.', '.') && !take_digits()) return number_problem::no_fraction;
  if (!take('e', 'E')) return number_problem::none;
  take('+', '-');
  return take_digits() ? number_problem::none : number_problem::no_exponent;
}

}  // namespace eddy::json
