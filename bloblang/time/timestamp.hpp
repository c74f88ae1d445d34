#pragma once

#include "bloblang/arithmetic.hpp"
#include "bloblang/outcome.hpp"

namespace eddy::bloblang {

inline constexpr std::int64_t nanoseconds_per_second = 1'000'000'000;

/// Converts a timestamp, an RFC 3339 string, or a number of seconds since 1970. A number gets the
/// local zone.
fallible<timestamp> to_timestamp(const value& given);

inline wide_integer nanoseconds_since_epoch(timestamp moment) {
  return (wide_integer{moment.seconds} * nanoseconds_per_second) + moment.nanoseconds;
}

/// Adds nanoseconds and keeps the zone. Fails if the result is out of range.
fallible<timestamp> shifted(timestamp moment, wide_integer nanoseconds);

/// Reads "12", "-0.5" or ".25" as a number of billionths, and drops any further decimals.
std::optional<wide_integer> read_billionths(std::string_view decimal);

}  // namespace eddy::bloblang
