#pragma once

#include <memory>

#include "net/http/upstream_request.hpp"
#include "net/http/url.hpp"
#include "net/socket/stream.hpp"

namespace eddy::net {

/// Takes back a connection that can carry another request.
class idle_connections {
 public:
  idle_connections() = default;
  idle_connections(const idle_connections&) = delete;
  idle_connections& operator=(const idle_connections&) = delete;
  virtual ~idle_connections() = default;

  /// `server_timeout` is how long the server keeps an idle connection open.
  virtual void keep(std::shared_ptr<stream> connection, duration server_timeout) = 0;
};

/// Returns the request line and the header, as they go on the wire.
result<std::string> head_of(const upstream_request& request, const origin& server, bool chunked);

/// Sends one request on an open connection, and reads the response. It does both at once, since a
/// server may respond before it has read the whole request. A reusable connection then goes to
/// `idle`, unless that is null.
future<call_result> call_on(std::shared_ptr<stream> connection, const origin& server,
                            std::shared_ptr<const upstream_request> request, call_options options,
                            const pipeline_policy& policy, std::shared_ptr<idle_connections> idle);

}  // namespace eddy::net
