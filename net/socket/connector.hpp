#pragma once

#include <memory>
#include <optional>

#include "core/async/future.hpp"
#include "core/base/error.hpp"
#include "net/http/url.hpp"
#include "net/socket/name_cache.hpp"
#include "net/socket/stream.hpp"

namespace eddy::net {

/// Opens connections for one shard.
class connector {
 public:
  /// Without `tls`, an https origin is verified against the system's roots. Without
  /// `dns_servers`, the system's name servers are asked.
  connector(scheduler& loop, std::optional<tls_context> tls,
            const std::vector<std::string>& dns_servers)
      : loop_{&loop}, tls_{std::move(tls)}, names_{loop, dns_resolver(loop, dns_servers)} {}

  /// Tries each address of the origin's host, or only its `peer` if it has one.
  future<result<std::shared_ptr<stream>>> connect(origin to, bool offers_http2, instant deadline);

  scheduler& loop() const { return *loop_; }
  name_cache& names() { return names_; }

 private:
  scheduler* loop_;
  std::optional<tls_context> tls_;
  name_cache names_;
};

}  // namespace eddy::net
