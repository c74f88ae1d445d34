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
  attempts(const client& owner, const outgoing_request& request, const exchange& origin,
           answer_use use, const plugin::host& here);

  future<outcome> run();

  /// That of the current attempt.
  instant deadline() const;

  const net::upstream_request& last_sent() const {
    return redirected_ ? *redirected_ : *request_.content;
  }

 private:
  enum class verdict : std::uint8_t {
    settled,
    unsent,        ///< No server can have seen the request.
    maybe_sent,    ///< It failed in a way that may pass.
    told_to_wait,  ///< So too, and the gaps should grow.
  };

  future<void> wait(duration gap) const;
  future<result<void>> wait_for_rate_limit();
  future<verdict> try_servers();
  bool follows(unsigned status) const;
  future<verdict> follow_redirects(http_response answer, addressed_request sent,
                                   usage_counter::reservation busy);
  verdict note_failure(net::call_failure failure, const net::origin& server);
  net::call_options options(bool more_servers) const;
  verdict accept(http_response answer, const net::origin& server, usage_counter::reservation busy);
  bool may_repeat() const;
  bool may_retry(verdict last, std::uint32_t retries_used) const;

  const client& owner_;
  const outgoing_request& request_;
  const exchange& origin_;
  answer_use use_;
  const plugin::host& here_;

  /// What the current attempt sent last, if it followed a redirect.
  std::shared_ptr<const net::upstream_request> redirected_;
  semaphore::permit place_;
  /// Set while the server's place in the balance must last, for an answer that streams.
  usage_counter::reservation streaming_from_;
  instant own_deadline_ = never;
  instant deadline_at_start_ = never;
  /// The last real answer, or else the last failure.
  outcome best_;
};

}  // namespace eddy::http
