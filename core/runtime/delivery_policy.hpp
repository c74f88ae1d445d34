#pragma once

#include <cstdint>
#include <optional>

#include "core/async/backoff.hpp"
#include "core/async/scheduler.hpp"
#include "core/message/delivery.hpp"
#include "core/telemetry/metrics.hpp"

/// The delivery policy: what a failure means, what happens next, and how long a retry waits.
/// Outputs, stages and sources all ask these functions.
namespace eddy {

inline constexpr metrics::family output_retries{"eddy_output_retries_total", metrics::kind::counter,
                                                "Deliveries that were sent to an output again."};

/// What a failure says about the message and its destination.
enum class failure_class : std::uint8_t {
  permanent,  ///< The message is at fault, so no retry can help.
  rejected,   ///< The destination failed this message, and may accept others.
  outage,     ///< The destination seems to be down, though the message could be the cause.
  down,       ///< The output knows that it would fail any message.
};

/// `output_down` says whether the output refuses every message now.
failure_class classify(const error& cause, bool output_down = false);

/// What a host does with messages that have failed.
enum class verdict : std::uint8_t {
  retry,      ///< Send them again.
  reprocess,  ///< Run the processor that failed on them again.
  set_aside,  ///< Write them to the dead letters.
  pass_back,  ///< Report the failure to whoever sent the delivery, who deals with it.
};

/// Decides about a failure of `job`. `answered` says whether a response came with the failure.
verdict decide(const error& cause, const delivery& job, bool answered = false);

/// Whether the failure must go back to the batch stage of `origin`, which takes the batch apart.
inline bool is_collective(const error& cause, const exchange& origin) {
  return cause.collective && origin.members > 1;
}

/// Marks the permanent failures of a batch as ones that cannot be pinned on one of its members.
void mark_collective(outcome& ended);

/// Whether the host of the output that gets `job` retries its temporary failures.
bool host_retries(const delivery& job);

/// Returns the error that a service's temporary failure left on one of the messages, or null.
const error* service_error(const batch& messages);

/// Whether a service failed a processor, so that all of `messages` will be processed again.
bool will_be_reprocessed(const exchange& origin, const batch& messages);

/// Undoes `as_permanent`, for whoever can run the failed processor again.
error as_temporary(error cause);

/// Times the retries of one piece of work.
class retry_timer {
 public:
  retry_timer() = default;
  explicit retry_timer(backoff gaps, instant latest_start = never)
      : gaps_{gaps}, latest_start_{latest_start} {}

  /// Returns the gap before the next retry, which is at least the Retry-After of `cause`. Returns
  /// nothing if the retry could not start in time, or if `origin` is abandoned.
  std::optional<duration> next_gap(const error& cause, const exchange& origin);

  /// Waits for the next gap. Returns false if no retry may follow.
  future<bool> wait(scheduler& loop, const error& cause, const exchange& origin);

  void reset() { gaps_.reset(); }

 private:
  backoff gaps_{std::chrono::milliseconds{100}, std::chrono::seconds{5}};
  instant latest_start_ = never;
};

/// Returns `first` doubled `doublings` times, up to an hour, and shortened at random.
duration growing_gap(duration first, unsigned doublings);

}  // namespace eddy
