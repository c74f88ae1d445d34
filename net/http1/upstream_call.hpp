#pragma once

#include <memory>

#include "net/http/http_pool.hpp"

namespace eddy::net {

/// Where a connection goes back to.
class idle_connections {
 public:
  idle_connections() = default;
  idle_connections(const idle_connections&) = delete;
  idle_connections& operator=(const idle_connections&) = delete;
  virtual ~idle_connections() = default;

  /// The server closes the connection once it has been idle for `server_timeout`.
  virtual void keep(std::shared_ptr<stream> connection, duration server_timeout) = 0;
};

/// Sends one request on an open connection and reads its answer, both at once, since a server may
/// answer before it has read everything. The `idle`, if any, gets the connection if that can
/// carry another.
future<tl::expected<http_response, call_failure>> call_on(
    std::shared_ptr<stream> connection, const origin& server,
    std::shared_ptr<const upstream_request> request, call_options options,
    const pipeline_policy& policy, std::shared_ptr<idle_connections> idle);

}  // namespace eddy::net
