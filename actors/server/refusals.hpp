#pragma once

#include "actors/server/route_table.hpp"

namespace eddy::actors {

/// Tells a route's archive about a response that its tap did not see, such as a guard's rejection.
/// Nothing waits for the record, and it may be dropped.
[[gnu::cold]] void archive_refusal(const mounted_route& mounted, const exchange& call,
                                   const http_response& sent);

}  // namespace eddy::actors
