#pragma once

#include "bloblang/arithmetic.hpp"
#include "bloblang/outcome.hpp"

namespace eddy::bloblang {

inline constexpr std::int64_t nanoseconds_per_second = 1'000'000'000;

/// A timestamp as it is, a string in RFC 3339, or a number of seconds since 1970 in the local zone.
attempt<timestamp> to_timestamp(const value& given);

inline wide_integer nanoseconds_since_epoch(timestamp moment) {
  return (wide_integer{moment.seconds} * nanoseconds_per_second) + moment.nanoseconds;
}

/// That many nanoseconds later, in the same zone. Refuses what no calendar can show.
attempt<timestamp> shifted(timestamp moment, wide_integer nanoseconds);

/// Reads "12", "-0.5" or ".25" as a number of billionths, and drops any further decimals.
std::optional<wide_integer> read_billionths(std::string_view decimal);

}  // namespace eddy::bloblang
