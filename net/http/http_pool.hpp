#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/async/cancellation.hpp"
#include "core/http/http_response.hpp"
#include "net/socket/connector.hpp"

namespace eddy::net {

struct upstream_request {
  std::string method;
  std::string target;
  /// Without Content-Length or Transfer-Encoding. Host is added unless it is present.
  header_block headers;
  std::shared_ptr<const payload> body;
  /// Whether the headers ask to switch protocols, so that a 101 is a valid answer.
  bool upgrade = false;
  /// Whether an attempt is writing the request right now.
  mutable bool being_sent = false;
};

/// The deadlines and callbacks of one call. A call ends with the body of a small response, or with
/// the head of a streamed one.
struct call_options {
  /// Called again once the deadline passes, since a streamed upload may have moved it.
  std::function<instant()> deadline;
  /// A deadline for connecting alone, which leaves time to try another server.
  instant connect_by = never;
  /// Optional. Ends the call early when it fires.
  const cancellation* cancelled = nullptr;
  /// Optional. Called for each 1xx response.
  std::function<void(unsigned, const header_block&)> send_informational;
  /// Whether to bypass the pool. A failure on a new connection is never `stale`.
  bool fresh_connection = false;
  /// Whom the response's memory is counted for.
  budget_user user;
};

/// Why a call got no response, and how far it came. That decides whether a retry is safe.
struct call_failure {
  enum class stage : std::uint8_t {
    connecting,  ///< Nothing was sent.
    stale,       ///< A pooled connection closed without a byte of answer. It may have been sent.
    sent,
    own_side,  ///< The request's own body or its caller failed. The upstream is not to blame.
  };

  error cause;
  stage when = stage::sent;
};

/// The HTTP client and connection pool of one group of servers on one shard.
///
/// Calls in flight may outlive the pool, and do not keep it alive. That is how health checks end
/// with their pipeline.
class http_pool {
 public:
  static constexpr std::chrono::seconds default_idle_timeout{30};

  http_pool(scheduler& loop, std::optional<tls_context> tls, const pipeline_policy& policy,
            duration idle_timeout = default_idle_timeout,
            const std::vector<std::string>& dns_servers = {});
  http_pool(const http_pool&) = delete;
  http_pool& operator=(const http_pool&) = delete;
  ~http_pool();

  /// Makes one attempt. A streamed response body holds its connection until it is read or dropped.
  future<tl::expected<http_response, call_failure>> call(
      const origin& server, std::shared_ptr<const upstream_request> request,
      call_options&& options);

  /// Opens a connection for later calls, which shows whether the server can be reached.
  future<result<void>> warm(origin server, instant deadline);

  future<lookup_result> resolve(host_port name, instant deadline);

  /// For metrics: called when a connection is opened, and when the number of idle ones changes.
  std::function<void()> on_opened;
  std::function<void(std::ptrdiff_t)> on_idle_change;

 private:
  class idle_list;

  future<tl::expected<http_response, call_failure>> connect_and_call(
      const origin& server, std::shared_ptr<const upstream_request> request, call_options options);
  future<result<std::shared_ptr<stream>>> open(const origin& server, instant deadline);
  const std::shared_ptr<idle_list>& idle_at(const origin& server);
  void sweep_by(instant due);
  void sweep();
  void count_idle(std::ptrdiff_t change);

  /// A copy, since a health check may be answered after its pipeline has ended.
  std::shared_ptr<const pipeline_policy> policy_;
  std::shared_ptr<connector> connector_;
  /// The idle connections by authority: first for http, then for https.
  std::array<std::map<std::string, std::shared_ptr<idle_list>>, 2> idle_;
  std::ptrdiff_t idle_count_ = 0;
  duration idle_timeout_;
  timer sweeper_;
  instant next_sweep_ = never;
};

}  // namespace eddy::net
