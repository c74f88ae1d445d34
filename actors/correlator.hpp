#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "actors/protocol.hpp"
#include "core/async/future.hpp"

namespace eddy::actors {

/// Matches each `delivered` message to the coroutine that waits for it, by correlation ID.
///
/// Every actor that sends deliveries has one, and passes its `delivered` messages to `complete`.
class correlator {
 public:
  /// A delivery that has been sent.
  struct pending {
    correlation_number number;
    future<outcome> ended;
  };

  /// `owner` is the actor that the outcomes are sent to.
  explicit correlator(caf::abstract_actor& owner) : owner_{&owner} {}

  /// Sends `job` to `receiver` under a new correlation ID.
  pending send(const caf::actor& receiver, delivery&& job);

  /// Resumes the coroutine that waits for this outcome. A late or repeated outcome is ignored.
  handled complete(delivered& reply);

  /// Ends the wait for one delivery with `cause`, unless it has ended already. The delivery itself
  /// goes on, and its outcome is ignored.
  void cancel(correlation_number number, error cause);

 private:
  struct slot {
    /// Zero while the slot is free.
    std::uint64_t serial = 0;
    std::optional<promise<outcome>> waiter;
  };

  /// Not a handle, which would keep the actor alive for ever.
  caf::abstract_actor* owner_;
  std::uint64_t last_serial_ = 0;
  std::vector<slot> slots_;
  std::vector<std::size_t> free_slots_;
};

}  // namespace eddy::actors
