#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "core/async/cancellation.hpp"
#include "core/http/http_response.hpp"
#include "net/socket/connector.hpp"

namespace eddy::net {

struct upstream_request {
  std::string method;
  std::string target;
  /// Without framing. Host is added unless it is here.
  header_block headers;
  std::shared_ptr<const payload> body;
  /// Whether the headers ask to switch protocols, so that a 101 is a valid answer.
  bool upgrade = false;
  /// Whether an attempt is sending it right now.
  mutable bool being_sent = false;
};

/// How long a call may take, up to the end of a small response or the head of a streamed one.
struct call_options {
  /// Asked again when it passes, as it may have moved.
  std::function<instant()> deadline;
  /// A bound on connecting alone, which leaves time to try another server.
  instant connect_by = never;
  /// If given, it ends the call early.
  const cancellation* cancelled = nullptr;
  /// If given, it hears of each 1xx.
  std::function<void(unsigned, const header_block&)> send_informational;
  /// Whether the connection is to be a new one, whose failure is then never `stale`.
  bool fresh_connection = false;
};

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

/// The HTTP/1.1 client of one component on one shard, with its idle connections.
///
/// Calls under way outlast it, and do not keep it alive: health checks end when their pool does.
class http_pool {
 public:
  static constexpr std::chrono::seconds default_idle_timeout{30};

  http_pool(scheduler& loop, std::optional<tls_context> tls, const pipeline_policy& policy,
            duration idle_timeout = default_idle_timeout);
  http_pool(const http_pool&) = delete;
  http_pool& operator=(const http_pool&) = delete;
  ~http_pool();

  /// One attempt. A response body that streams holds its connection until it is read or dropped.
  future<tl::expected<http_response, call_failure>> call(
      const origin& server, std::shared_ptr<const upstream_request> request,
      call_options&& options);

  /// Opens a connection for later calls, which shows whether the server can be reached.
  future<result<void>> warm(origin server, instant deadline);

  /// Told whenever a connection is opened, and of each change in the number of idle ones.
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
  /// By authority, for plain and for secure origins.
  std::array<std::map<std::string, std::shared_ptr<idle_list>>, 2> idle_;
  std::ptrdiff_t idle_count_ = 0;
  duration idle_timeout_;
  timer sweeper_;
  instant next_sweep_ = never;
};

}  // namespace eddy::net
