#pragma once

#include <memory>

#include "actors/server/route_table.hpp"
#include "net/socket/listener.hpp"

namespace eddy::actors {

/// Serves one caller's connection. Call it on `home`.
///
/// It sends each request to its route under a new correlation ID, and answers when the pipeline has
/// acknowledged it or the deadline has passed. It is among the doorway's connections until it ends.
void spawn_connection(shard& home, std::shared_ptr<shard_listener> listener,
                      net::accepted_socket socket);

}  // namespace eddy::actors
