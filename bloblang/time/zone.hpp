#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <cctz/civil_time.h>

#include "bloblang/outcome.hpp"

namespace eddy::bloblang {

/// The index in `timestamp::zone`. Zones are loaded once and kept for the life of the process.
using zone_id = std::uint16_t;
inline constexpr zone_id utc_zone = 1;
inline constexpr zone_id local_zone = 2;

/// Finds "UTC", "Local" or a zone of the tz database. The name may be untrusted.
fallible<zone_id> find_zone(std::string_view name);

/// Returns the same instant, with the offset that `zone` has then.
timestamp in_zone(timestamp moment, zone_id zone);

/// Returns a name such as "CET", or an empty string for an offset that has none.
std::string abbreviation_of(timestamp moment);

cctz::civil_second wall_clock(timestamp moment);

/// Returns the instant at which clocks show `wall` in the zone of `like`. It keeps the nanoseconds
/// of `like`.
timestamp at_wall_clock(cctz::civil_second wall, timestamp like);

}  // namespace eddy::bloblang
