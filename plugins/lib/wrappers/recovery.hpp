#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "core/config/spec.hpp"
#include "core/plugin/output.hpp"
#include "core/runtime/delivery_policy.hpp"

/// Shared by the outputs that react to a child's failure, such as `retry`, `fallback` and
/// `drop_on`.
namespace eddy::wrappers {

/// Whether the outcome calls for a retry or a fallback. If there is an upstream response to pass to
/// the caller, only 429 and 5xx do.
bool calls_for_recovery(const outcome& ended);

/// Whether no streamed body has been read from.
bool can_resend(const batch& messages);

/// Reads into memory a response that may be needed later, since a stream holds its connection and a
/// slot of `max_in_flight`. Discards the response if it is too slow or too large.
future<void> shelve_answer(outcome& ended, const exchange& origin, scheduler& loop);

/// Logs a failure before recovery. The level is debug if the failed output has already logged it.
void log_recovery(std::string_view text, const error& cause, const exchange& origin,
                  const plugin::host& here);

/// Whether every path through this output has an output that `rejects_errored`.
bool rejects_errored(const plugin::output_plan& plan);

/// The `backoff` fields of a retry.
struct retry_schedule {
  duration initial_interval = std::chrono::milliseconds{500};
  duration max_interval = std::chrono::seconds{3};
  duration max_elapsed_time{};

  static void describe(config::spec<retry_schedule>& spec);

  /// Returns the timer for work whose first attempt starts now.
  retry_timer timer() const {
    return retry_timer{gaps(), max_elapsed_time == duration{} ? never : from_now(max_elapsed_time)};
  }

  backoff gaps() const { return {initial_interval, max_interval}; }
};

/// How often and how soon to retry a child output. A `max_retries` of 0 is no limit.
struct retry_rules {
  std::uint32_t max_retries = 0;
  retry_schedule backoff;

  bool endless() const { return max_retries == 0 && backoff.max_elapsed_time == duration{}; }

  /// Sends `job` to a child, and retries until it succeeds, fails permanently, runs out of retries
  /// or time, or is abandoned. Only the messages that failed are sent again.
  future<outcome> send(std::size_t child, const plugin::output_plan& plan, delivery job,
                       const plugin::output_host& here, const metrics::meter& retries) const;
};

}  // namespace eddy::wrappers
