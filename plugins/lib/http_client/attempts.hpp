#pragma once

#include "plugins/lib/http_client/client.hpp"
#include "plugins/lib/http_client/request_builder.hpp"

namespace eddy::http {

inline error queue_full() {
  return {fault::unavailable, "max_in_flight calls are under way, and max_queued wait"};
}

/// The attempts of one call. It decides when a request may be sent again, where to, and when.
class client::attempts {
 public:
  attempts(const client& owner, const outgoing_request& outgoing, const exchange& origin,
           answer_use use, const plugin::host& here);

  future<outcome> run();

  /// That of the current attempt.
  instant deadline() const;

  const net::upstream_request& last_sent() const {
    return redirected_ ? *redirected_ : *outgoing_.request;
  }

 private:
  enum class verdict : std::uint8_t {
    settled,
    unsent,        ///< No server can have seen the request.
    maybe_sent,    ///< It failed in a way that may pass.
    told_to_wait,  ///< So too, and the gaps should grow.
  };

  future<void> wait(duration delay) const;
  future<result<void>> wait_for_rate_limit();
  future<verdict> try_servers();
  bool follows(unsigned status) const;
  future<verdict> follow_redirects(http_response received, addressed_request sent,
                                   usage_counter::reservation load);
  verdict handle_failure(net::call_failure failure, const net::origin& server);
  net::call_options make_options(bool more_servers) const;
  verdict handle_response(http_response received, const net::origin& server,
                          usage_counter::reservation load);
  bool may_repeat() const;
  bool may_retry(verdict last, std::uint32_t retries_used) const;

  const client& client_;
  const outgoing_request& outgoing_;
  const exchange& exchange_;
  answer_use use_;
  const plugin::host& here_;

  /// What the current attempt sent last, if it followed a redirect.
  std::shared_ptr<const net::upstream_request> redirected_;
  semaphore::permit permit_;
  /// Set while the server's place in the balance must last, for an answer that streams.
  usage_counter::reservation server_load_;
  instant attempt_deadline_ = never;
  instant exchange_deadline_at_start_ = never;
  /// The last real answer, or else the last failure.
  outcome outcome_;
};

}  // namespace eddy::http
