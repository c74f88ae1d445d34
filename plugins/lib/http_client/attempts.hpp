#pragma once

#include "plugins/lib/http_client/client.hpp"
#include "plugins/lib/http_client/observed_call.hpp"
#include "plugins/lib/http_client/request_builder.hpp"
#include "plugins/lib/http_client/retry_policy.hpp"

namespace eddy::http {

inline error queue_full() {
  return {fault::unavailable, "max_in_flight calls are under way, and max_queued wait"};
}

/// Runs the attempts of one call, until one succeeds or no retry is allowed.
///
/// There are three nested loops. `run` retries after a delay. Within one attempt, `try_servers`
/// fails over to the next upstream at once, and `follow_redirects` follows that upstream's
/// redirects. retry_policy.hpp has the rules for when a request may be sent again.
class client::attempts {
 public:
  attempts(const client& owner, const outgoing_request& outgoing, const exchange& origin,
           response_use use, const plugin::host& here);

  /// Returns the last response that an upstream sent, with a failure unless its status is a
  /// success. If no upstream responded, returns only the last failure.
  future<outcome> run();

  /// Fails the outcome of `run` if its streamed response, which has since been read to its end, had
  /// a gRPC error in its trailers.
  outcome with_final_status(outcome read_to_end);

  /// The deadline of the current attempt.
  instant deadline() const;

  /// The request that was sent last, which after a redirect is not the original.
  const net::upstream_request& last_sent() const {
    return redirected_ ? *redirected_ : *outgoing_.request;
  }

 private:
  /// Fails if the rate limit allows no call before the deadline.
  future<result<void>> wait_for_rate_limit();

  /// Makes one attempt, failing over to other upstreams for as long as that is safe.
  future<attempt_result> try_servers();
  future<attempt_result> follow_redirects(http_response received, addressed_request sent,
                                          usage_counter::reservation load);
  net::call_options make_options(bool more_servers) const;

  /// Counts the response for or against its server.
  void record_response(upstream& member, const http_response& received);

  // These record how an attempt ended in `outcome_`, and classify it.
  attempt_result handle_response(http_response received, const net::origin& server,
                                 usage_counter::reservation load);
  attempt_result handle_failure(net::call_failure failure, const net::origin& server);

  // These consult the retry policy about this call.
  request_traits traits() const;
  bool may_resend() const;
  bool may_retry(attempt_result last, std::uint32_t retries_used) const;

  const client& client_;
  const outgoing_request& outgoing_;
  const exchange& exchange_;
  response_use use_;
  bool forwarded_timeout_ = false;
  /// Set for a streamed gRPC response: its server, and what judges that once the body is released.
  std::optional<net::origin> answered_by_;
  std::shared_ptr<void> judges_server_;
  const plugin::host& here_;
  observed_call observed_;

  /// The last request of the current attempt. Null unless the attempt followed a redirect.
  std::shared_ptr<const net::upstream_request> redirected_;
  /// This call's share of `max_in_flight`.
  semaphore::permit permit_;
  /// The servers of the current attempt. It keeps them alive, since DNS may replace them.
  std::shared_ptr<const balancer> servers_;
  /// Counts this call in the load of the server that responded, which the balancer compares.
  usage_counter::reservation server_load_;
  instant attempt_deadline_ = never;
  /// The exchange's deadline when the current attempt started.
  instant exchange_deadline_at_start_ = never;
  /// What `run` will return. A failure without a response never replaces a response.
  outcome outcome_;
};

}  // namespace eddy::http
