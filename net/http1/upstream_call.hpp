#pragma once

#include <memory>

#include "net/http/http_pool.hpp"

namespace eddy::net {

/// Where a connection goes back to.
class connection_keeper {
 public:
  connection_keeper() = default;
  connection_keeper(const connection_keeper&) = delete;
  connection_keeper& operator=(const connection_keeper&) = delete;
  virtual ~connection_keeper() = default;

  /// The server closes the connection once it has been idle for `server_timeout`.
  virtual void keep(std::shared_ptr<stream> connection, duration server_timeout) = 0;
};

/// Sends one request on an open connection and reads its answer, both at once, since a server may
/// answer before it has read everything. The `keeper`, if any, gets the connection if that can
/// carry another.
future<tl::expected<http_response, call_failure>> call_on(
    std::shared_ptr<stream> connection, const origin& server,
    std::shared_ptr<const upstream_request> request, call_terms terms, const policy& rules,
    std::shared_ptr<connection_keeper> keeper);

}  // namespace eddy::net
