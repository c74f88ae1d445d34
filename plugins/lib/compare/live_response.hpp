#pragma once

#include "core/async/scheduler.hpp"
#include "plugins/lib/archive/record.hpp"
#include "plugins/lib/compare/reply.hpp"
#include "plugins/lib/tap/record.hpp"

/// Takes in a live response, so that it can be compared as a recorded one is.
namespace eddy::compare {

/// Returns the capture of a body that is not read.
tap::capture unread_body(memory_account account);

/// Reads a response's body to its end, and keeps its first `keep` bytes. Fails if it does not end
/// by `deadline`, or is cut short. `received` must outlive the call.
future<result<tap::capture>> read_body(const http_response& received, std::size_t keep,
                                       instant deadline, scheduler& loop, memory_account account);

/// Puts a response into an observation. One whose body failed counts as none.
void observe(http_response received, result<tap::capture> body, tap::observation& into);

archive::record record_of(const tap::observation& seen, const tap::record_settings& settings);

/// As `reply::of`. A whole body that cannot be masked is compared by its digest, and never shown.
reply reply_of(const tap::observation& seen, const tap::record_settings& settings,
               const std::vector<std::string>& headers, const redaction::known_secrets& secrets,
               const named_values& replaced = {});

}  // namespace eddy::compare
