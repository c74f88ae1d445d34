#pragma once

#include <memory>

#include "actors/server/route_table.hpp"
#include "net/socket/listener.hpp"

namespace eddy::actors {

/// Spawns the actor for one caller's connection. Call it on the shard `home`.
///
/// The actor reads each request's head, and gives the request to its `request_handler`. It stays in
/// `listener->connections` until it ends.
void spawn_connection(shard& home, std::shared_ptr<shard_listener> listener,
                      net::accepted_socket socket);

}  // namespace eddy::actors
