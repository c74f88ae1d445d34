#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "core/async/backoff.hpp"
#include "core/config/spec.hpp"
#include "core/plugin/output.hpp"

/// What the outputs that act on a child's failure have in common.
namespace eddy::wrappers {

/// Whether another attempt or another output is called for. An upstream's answer that is on its way
/// to the caller calls for one only if it is 429 or 5xx.
bool calls_for_recovery(const outcome& ended);

/// Reads an answer that may be needed later, since one that streams holds its connection and its
/// place in `max_in_flight`. One that is too slow or too large is given up.
future<void> shelve_answer(outcome& ended, const exchange& origin, scheduler& loop);

/// Logs a failure that is about to be recovered from, unless its own output has.
void log_recovery(std::string_view text, const error& cause, const exchange& origin,
                  const plugin::host& here);

/// Whether all that goes to this output passes a `reject_errored`.
bool rejects_errored(const plugin::output_plan& plan);

struct retry_schedule {
  duration initial_interval = std::chrono::milliseconds{500};
  duration max_interval = std::chrono::seconds{3};
  duration max_elapsed_time{};

  static void describe(config::spec<retry_schedule>& spec);

  backoff gaps() const { return {initial_interval, max_interval}; }

  /// Of a retry, if the first attempt starts now.
  instant latest_start() const {
    return max_elapsed_time == duration{} ? never : from_now(max_elapsed_time);
  }
};

struct retry_rules {
  std::uint32_t max_retries = 0;
  retry_schedule backoff;

  /// Sends `job`, whose bodies are whole, to a child until that succeeds or there is no more point.
  future<outcome> send(std::size_t child, delivery job, const plugin::output_host& here,
                       const metrics::meter& retries) const;
};

inline constexpr metrics::family output_retries{"eddy_output_retries_total", metrics::kind::counter,
                                                "Deliveries that were sent to an output again."};

}  // namespace eddy::wrappers
