#pragma once

#include "actors/server/route_table.hpp"

namespace eddy::actors {

/// Tells a route's archive about a response that its tap did not see, such as a guard's rejection.
/// The message has the status in `http_status_code`. Nothing waits for the record, and it may be
/// dropped.
[[gnu::cold]] void archive_refusal(const mounted_route& mounted, const exchange& call,
                                   unsigned status);

}  // namespace eddy::actors
