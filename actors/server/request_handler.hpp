#pragma once

#include <memory>
#include <optional>

#include "actors/correlator.hpp"
#include "actors/server/route_table.hpp"
#include "core/http/grpc.hpp"
#include "net/http/caller_connection.hpp"
#include "net/http/protocol_error.hpp"
#include "net/http/server_stream.hpp"
#include "net/loop/timer.hpp"

namespace eddy::actors {

/// Takes a request from its parsed head to its response: route, guards, pipeline, reply, metrics.
///
/// A handler serves one request at a time, and holds that request's deadline and correlation ID.
/// It can be reused for the next request on the same stream.
class request_handler {
 public:
  request_handler(scheduler& loop, correlator& deliveries, net::server_stream& stream);

  /// Identifies the client. Then calls `reject` if the request is `malformed`, and else `handle`.
  future<void> serve(route_table& routes, const std::shared_ptr<exchange>& call,
                     const std::optional<net::protocol_error>& malformed,
                     net::caller_socket& caller);

  /// Ends when the response has been sent, or the caller has left.
  future<void> handle(route_table& routes, const std::shared_ptr<exchange>& call);

  /// Answers a request whose head could not be parsed.
  future<void> reject(route_table& routes, exchange& call, const net::protocol_error& malformed);

  /// Stops waiting for the pipeline, and sends no response.
  void on_hang_up();

  /// Stops waiting for the pipeline, and responds with 503. For the end of `shutdown_timeout`.
  void abort();

 private:
  /// A request that is in the pipeline.
  struct in_pipeline {
    exchange* call;
    correlation_number number;
    /// The route's timeout.
    duration timeout;
    bool outlives_caller;
  };

  std::optional<error> admit(const mounted_route& mounted, exchange& call,
                             usage_counter::reservation& slot);
  [[gnu::cold]] http_response overloaded(const error& cause, const mounted_route& mounted,
                                         const exchange& call);
  future<http_response> run_pipeline(mounted_route& mounted, plugin::guard_check& guards);
  void tell_archive(const mounted_route& mounted, exchange& call, const http_response& response,
                    bool cancelled) const;
  future<result<void>> respond(http_response&& response);
  /// As `respond`, for a gRPC caller. Sets `status` to the gRPC status that the call ended with.
  future<result<void>> respond_to_grpc(http_response response, std::optional<grpc::code>& status);
  void record(request_meters& meters, const exchange& call, unsigned status,
              std::optional<grpc::code> grpc_status, instant start) const;
  void check_deadline();
  void cancel(unsigned status, error cause);

  correlator& deliveries_;
  net::server_stream& stream_;
  net::timer deadline_;
  std::optional<in_pipeline> waiting_;
  /// The status to respond with, if the wait for the pipeline was cancelled.
  std::optional<unsigned> cancelled_with_;
  bool cancelled_ = false;
  bool hung_up_ = false;
};

}  // namespace eddy::actors
