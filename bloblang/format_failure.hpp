#pragma once

#include <limits>

#include "bloblang/call.hpp"

namespace eddy::bloblang {

/// The failure of a call whose target is malformed. The caller is to blame if that is the body it
/// sent.
inline error malformed_target(const call& c, std::string_view reason) {
  auto failure = c.fail(reason);
  if (c.target_is_body() && !c.run().viewed().from_service) failure.kind = fault::invalid;
  return failure;
}

/// The same for an error from `formats/`, where one for size ends the run.
inline error format_failure(const call& c, const error& cause) {
  if (cause.kind == fault::too_large) c.run().admit_size(std::numeric_limits<std::size_t>::max());
  return malformed_target(c, cause.summary);
}

/// For work that costs several times a plain pass, so that a long job leaves its shard in time.
inline void spend_on_format(const call& c) { c.run().spend(c.target().weight() / 8); }

}  // namespace eddy::bloblang
