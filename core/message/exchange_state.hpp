#pragma once

#include "core/message/artifact_list.hpp"
#include "core/message/completion_hooks.hpp"
#include "core/message/deferred_bodies.hpp"
#include "core/message/response_observers.hpp"
#include "core/message/saved_outputs.hpp"

namespace eddy {

/// What components record about one exchange, for later components to use. Most exchanges need
/// none of it, so `exchange::state` allocates it on first use. Every part is thread-safe.
///
/// No part may hold a message or its metadata: those keep the exchange alive, so it would leak.
class exchange_state {
 public:
  completion_hooks completion;
  saved_outputs outputs;
  artifact_list artifacts;
  deferred_bodies response_bodies;
  response_observers observers;
};

}  // namespace eddy
