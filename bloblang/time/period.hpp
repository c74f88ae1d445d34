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

  static attempt<period> parse(std::string_view text);

  period operator-() const { return {-months, -days, -seconds}; }

  /// With a day of 24 hours, and the Gregorian calendar's mean month.
  wide_integer approximate_nanoseconds() const;

  /// Whole months and days follow the calendar and keep the time of day.
  attempt<timestamp> after(timestamp start) const;
};

}  // namespace eddy::bloblang
