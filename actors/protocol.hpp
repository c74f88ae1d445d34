#pragma once

#include <cstdint>

#include <caf/actor.hpp>
#include <caf/allowed_unsafe_message_type.hpp>

#include "actors/runtime/tell.hpp"
#include "core/message/delivery.hpp"

/// Every message that eddy's actors send each other.
///
/// Each `deliver` is answered by exactly one `delivered`. The actor at which the delivery ends
/// sends it straight to the issuer of the correlation ID.
namespace eddy::actors {

/// Identifies a delivery within the `correlator` of the actor that sent it.
struct correlation_number {
  std::uint64_t serial = 0;
  /// The index of the waiting coroutine in that correlator. Slots are reused, and serials are not.
  std::size_t slot = 0;
};

/// Says where a delivery's outcome goes. No ID is used twice, so a late outcome cannot reach
/// another caller.
struct correlation_id {
  /// Null if nobody wants the outcome.
  caf::actor issuer;
  correlation_number number;
};

/// Asks a stage or an output to take a delivery.
struct deliver {
  correlation_id id;
  delivery job;
};

/// Reports how a delivery ended.
struct delivered {
  correlation_number number;
  outcome ended;
};

/// Tells a source to begin reading.
struct start_reading {};

/// Tells a source, a buffer stage or a connection to take no new work, and to finish what it has.
struct drain {};

/// Tells the buffer stages after a source to send on their partial batches.
struct flush {
  /// True if the source has ended. False if it is only waiting for acknowledgements.
  bool last = false;
};

/// Tells a connection to fail its request now, because the process is about to end.
struct abort_requests {};

/// Ends an actor that has nothing left to do.
struct stop {};

}  // namespace eddy::actors

// These never leave the process, so they need no serialisation.
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(eddy::actors::deliver)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(eddy::actors::delivered)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(eddy::actors::start_reading)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(eddy::actors::drain)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(eddy::actors::flush)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(eddy::actors::abort_requests)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(eddy::actors::stop)

namespace eddy::actors {

/// Ends a delivery, by sending its outcome to the actor that issued `id`.
inline void send_outcome(const correlation_id& id, outcome&& ended) {
  if (id.issuer) tell(id.issuer, delivered{id.number, std::move(ended)});
}

}  // namespace eddy::actors
