#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <cctz/civil_time.h>

#include "bloblang/outcome.hpp"

namespace eddy::bloblang {

/// A `timestamp::zone`. Zones are loaded once and kept for the life of the process.
using zone_id = std::uint16_t;
inline constexpr zone_id utc_zone = 1;
inline constexpr zone_id local_zone = 2;

/// "UTC", "Local" or a name from the tz database. The name may come from a caller.
attempt<zone_id> find_zone(std::string_view name);

/// The same moment, as that zone shows it.
timestamp in_zone(timestamp moment, zone_id zone);

/// "CET", or empty for an offset that has no name.
std::string abbreviation_of(timestamp moment);

cctz::civil_second wall_clock(timestamp moment);

/// When the clocks show `wall` in the zone of `like`, whose fraction of a second is kept.
timestamp at_wall_clock(cctz::civil_second wall, timestamp like);

}  // namespace eddy::bloblang
