#pragma once

#include <cstdint>

#include <caf/actor.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/delegated.hpp>
#include <caf/mailbox_element.hpp>

#include "core/message/delivery.hpp"

/// All that actors say to each other.
///
/// Each `deliver` is answered by exactly one `delivered`, sent to the issuer of its correlation ID
/// by whichever actor it ends at.
namespace eddy::actors {

struct correlation_number {
  std::uint64_t serial = 0;
  /// Where the issuer keeps what waits for the answer. Places are used again.
  std::size_t place = 0;
};

/// An actor and its turn. Neither comes again, so a late answer cannot reach anyone else.
struct correlation_id {
  caf::actor issuer;
  correlation_number number;
};

struct deliver {
  correlation_id id;
  delivery job;
};

struct delivered {
  correlation_number number;
  outcome ended;
};

/// Tells a source to begin reading.
struct start_reading {};

/// Tells a source, a relay or a connection to take no new work, and to finish what it has.
struct drain {};

/// Tells the source of a backlog that nothing more will be stored.
struct end_when_empty {
  /// Whether the pipeline is giving way to another, and has not just run out of input.
  bool retired = false;
};

/// Follows a source's deliveries, and has those that wait for a fuller batch sent on.
struct flush {
  /// Whether the source has just ended, and is not merely waiting for acknowledgements.
  bool last = false;
};

/// Tells a connection to answer its caller now, because the process is about to end.
struct abort_requests {};

/// Ends an actor that has nothing left to do.
struct stop {};

}  // namespace eddy::actors

// These never leave the process, so they need no serialisation.
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(eddy::actors::deliver)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(eddy::actors::delivered)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(eddy::actors::start_reading)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(eddy::actors::drain)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(eddy::actors::end_when_empty)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(eddy::actors::flush)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(eddy::actors::abort_requests)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(eddy::actors::stop)

namespace eddy::actors {

/// What a busy handler returns. For `void`, CAF would make an empty reply and then drop it.
using handled = caf::delegated<void>;

/// Safe from any thread.
template <class Message>
void tell(const caf::actor& receiver, Message&& said) {
  receiver->enqueue(
      caf::make_mailbox_element(nullptr, caf::make_message_id(), {}, std::forward<Message>(said)),
      nullptr);
}

inline void answer(const correlation_id& id, outcome&& ended) {
  tell(id.issuer, delivered{id.number, std::move(ended)});
}

}  // namespace eddy::actors
