#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "net/http/upstream_request.hpp"
#include "net/socket/connector.hpp"

namespace eddy::net {

class origin_pool;

/// The HTTP client and connection pool of one group of servers on one shard.
///
/// Calls in flight may outlive the pool, and do not keep it alive. That is how health checks end
/// with their pipeline.
class http_pool {
 public:
  static constexpr std::chrono::seconds default_idle_timeout{30};

  http_pool(scheduler& loop, std::optional<tls_context> tls, const pipeline_policy& policy,
            duration idle_timeout = default_idle_timeout,
            const std::vector<std::string>& dns_servers = {}, bool offers_http2 = true);
  http_pool(const http_pool&) = delete;
  http_pool& operator=(const http_pool&) = delete;
  ~http_pool();

  /// Makes one attempt. A streamed response body holds its connection until it is read or dropped.
  future<call_result> call(const origin& server, std::shared_ptr<const upstream_request> request,
                           call_options&& options);

  /// Opens a connection for later calls, which shows whether the server can be reached.
  future<result<void>> warm(origin server, instant deadline);

  future<lookup_result> resolve(host_port name, instant deadline);

  /// For metrics: called when a connection is opened, and when the number of idle ones changes.
  std::function<void()> on_opened;
  std::function<void(std::ptrdiff_t)> on_idle_change;

 private:
  friend origin_pool;

  const std::shared_ptr<origin_pool>& pool_of(const origin& server);
  void sweep_by(instant due);
  void sweep();
  void count_idle(std::ptrdiff_t change);

  /// A copy, since a health check may be answered after its pipeline has ended.
  std::shared_ptr<const pipeline_policy> policy_;
  std::shared_ptr<connector> connector_;
  /// By authority: for http, for https and for h2c.
  std::array<std::map<std::string, std::shared_ptr<origin_pool>>, 3> origins_;
  bool offers_http2_;
  std::ptrdiff_t idle_count_ = 0;
  duration idle_timeout_;
  timer sweeper_;
  instant next_sweep_ = never;
};

}  // namespace eddy::net
