#pragma once

#include "core/async/scheduler.hpp"
#include "plugins/lib/archive/record.hpp"
#include "plugins/lib/tap/record.hpp"

/// Takes in a live response, so that it can be compared as a recorded one is.
namespace eddy::compare {

/// Returns the capture of a body that is not read.
tap::capture unread_body(memory_account account);

/// Reads a response's body to its end, and keeps its first `keep` bytes in `into`. If it does not
/// end by `deadline`, or is cut short, `into` has a failure and no response.
future<void> take_in(http_response received, std::size_t keep, instant deadline, scheduler& loop,
                     tap::observation& into);

archive::record record_of(const tap::observation& seen, const tap::record_settings& settings);

}  // namespace eddy::compare
