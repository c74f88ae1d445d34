#pragma once

#include <utility>

#include <caf/actor.hpp>
#include <caf/delegated.hpp>
#include <caf/mailbox_element.hpp>

namespace eddy::actors {

/// The return type of handlers on the hot path. For `void`, CAF would allocate an empty reply and
/// then drop it.
using handled = caf::delegated<void>;

/// Sends a message without a sender or a CAF request ID. Safe from any thread.
template <class Message>
void tell(const caf::actor& receiver, Message&& message) {
  receiver->enqueue(caf::make_mailbox_element(nullptr, caf::make_message_id(), {},
                                              std::forward<Message>(message)),
                    nullptr);
}

}  // namespace eddy::actors
