#pragma once

#include <limits>

#include "bloblang/call.hpp"

/// Helpers for the builtins that parse or write a data format.
namespace eddy::bloblang {

/// Returns the error for a malformed target. It blames the caller if the target is the body that
/// the caller sent.
inline error malformed_target(const call& c, std::string_view reason) {
  auto failure = c.fail(reason);
  if (c.target_is_body() && !c.run().viewed().from_service) failure.kind = fault::invalid;
  return failure;
}

/// Like `malformed_target`, for an error from `formats/`. A `fault::too_large` ends the run.
inline error format_failure(const call& c, const error& cause) {
  if (cause.kind == fault::too_large) c.run().check_size(std::numeric_limits<std::size_t>::max());
  return malformed_target(c, cause.summary);
}

/// Charges for work that costs several plain passes, so that a long run moves to a worker in time.
inline void spend_on_format(const call& c) { c.run().spend(c.target().weight() / 8); }

}  // namespace eddy::bloblang
