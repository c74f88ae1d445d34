#pragma once

#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "actors/server/request_handler.hpp"
#include "net/http2/server_session.hpp"

namespace eddy::actors {

/// Serves the streams of one HTTP/2 connection, for the connection's actor. Each stream gets a
/// request handler of its own, and so its own correlation ID, deadline and cancellation.
class http2_requests final : net::http2::server_session::owner {
 public:
  http2_requests(scheduler& loop, correlator& deliveries, shard_listener& listener,
                 net::caller_socket caller);

  /// Ends when the connection is closed and its last request has been handled.
  future<void> serve();

  net::caller_connection& connection() { return *session_; }

  /// Ends the requests in flight. For the end of `shutdown_timeout`.
  void abort();

 private:
  struct in_flight {
    in_flight(scheduler& loop, correlator& deliveries,
              std::shared_ptr<net::http2::caller_stream> own)
        : stream{std::move(own)}, handler{loop, deliveries, *stream} {}

    std::shared_ptr<net::http2::caller_stream> stream;
    request_handler handler;
  };

  const pipeline_policy& policy() const override { return listener_.routes->policy(); }
  void on_request(std::shared_ptr<net::http2::caller_stream> request) override;
  void on_slow() override { listener_.shed_slow.record(session_->socket().remote_ip); }

  /// Whether the connection has as much work in the pipeline as it may.
  bool is_saturated();
  detached handle(std::shared_ptr<net::http2::caller_stream> stream);

  scheduler& loop_;
  correlator& deliveries_;
  shard_listener& listener_;
  std::shared_ptr<net::http2::server_session> session_;
  std::list<in_flight, recycling_allocator<in_flight>> requests_;
  /// The requests whose stream has ended while the pipeline still works on them.
  std::vector<std::weak_ptr<const exchange>> abandoned_;
  std::optional<promise<void>> all_handled_;
};

}  // namespace eddy::actors
