#pragma once

#include <string_view>

#include "bloblang/arithmetic.hpp"
#include "bloblang/outcome.hpp"

namespace eddy::bloblang {

/// An ISO 8601 duration, such as `P1Y2M` or `-PT1.5H`.
struct period {
  // Each of these is in billionths.
  wide_integer months = 0;
  wide_integer days = 0;
  wide_integer seconds = 0;

  static fallible<period> parse(std::string_view text);

  period operator-() const { return {-months, -days, -seconds}; }

  /// Returns the length, taking a day as 24 hours and a month as the Gregorian calendar's mean.
  wide_integer approximate_nanoseconds() const;

  /// Adds the period to `start`. Whole months and days follow the calendar and keep the time of
  /// day.
  fallible<timestamp> after(timestamp start) const;
};

}  // namespace eddy::bloblang
