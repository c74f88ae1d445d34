#pragma once

#include "actors/protocol.hpp"
#include "actors/runtime/shard.hpp"

namespace eddy::actors {

/// The behaviour of an actor whose plugin could not be opened. Its pipeline is stopping, but the
/// request for which the actor was spawned still needs an outcome.
inline caf::behavior unopened(shard_actor& self) {
  return {[](deliver& request) {
            send_outcome(request.id,
                         outcome::failed({fault::unavailable, "a component could not be opened"}));
          },
          [](actors::flush) {}, [](drain) {}, [&self](stop) { self.quit(); }};
}

}  // namespace eddy::actors
