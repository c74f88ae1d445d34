#pragma once

// The HTTP client's retry decisions, as pure functions. `client::attempts` acts on them.

#include <cstdint>
#include <string_view>

#include "plugins/lib/http_client/client_settings.hpp"
#include "plugins/lib/http_client/response_use.hpp"

namespace eddy::http {

/// What a response's status means for the call.
enum class status_class : std::uint8_t {
  success,
  /// The upstream will never accept this message: 3xx, most of 4xx, or a status in `drop_on`.
  permanent,
  /// 401 or 403. The client does not retry, but the message is not at fault and may be redelivered.
  access_denied,
  /// 408, 429, or 500 and above.
  retriable,
  /// A status in `backoff_on`, which is retried with growing delays.
  throttled,
};

/// Classifies a status. `drop_on` overrides `backoff_on`, which overrides `successful_on`.
status_class classify_status(const client_settings& settings, unsigned status);

/// Whether the client should try to follow this status as a redirect. A status that the config
/// lists is not followed. A proxied redirect is followed only if `follow_redirects` is set.
bool should_follow_redirect(const client_settings& settings, response_use use, unsigned status);

/// How an attempt ended, as far as retrying is concerned.
enum class attempt_result : std::uint8_t {
  done,        ///< The attempt succeeded, or failed in a way that the client never retries.
  not_sent,    ///< No connection was made, so the request was not sent.
  maybe_sent,  ///< The failure may be temporary, but a server may have acted on the request.
  throttled,   ///< Like `maybe_sent`, and the server asked the client to back off.
};

/// Classifies a failure that produced no response.
attempt_result classify_failure(const net::call_failure& failure);

/// Either `retry`, or the reason not to.
enum class retry_decision : std::uint8_t {
  retry,
  not_retriable,        ///< The last attempt was `done`.
  mirrored,             ///< A mirrored copy is tried only once.
  retries_exhausted,    ///< All of `retries`, or of the default three, have been used.
  left_to_host,         ///< No caller waits, and the output's host has its own retry loop.
  response_is_proxied,  ///< The caller gets the error response and can decide for itself.
  body_consumed,        ///< Part of a streamed body has been read, and cannot be read again.
  not_idempotent,       ///< A server may have acted on the request, and would act on it again.
  long_outage,          ///< The upstreams have been unreachable for longer than retries would take.
};

/// The properties of a request that decide whether sending it twice is safe.
struct request_traits {
  std::string_view method;
  sender from = sender::caller;
  bool body_consumed = false;
};

/// Decides whether a request that a server may have seen is safe to send again, without the consent
/// that setting `retries` gives.
retry_decision decide_resend(const request_traits& request);

/// The state of a call after an attempt.
struct retry_state {
  attempt_result last = attempt_result::done;
  std::uint32_t retries_used = 0;
  request_traits request;
  response_use use = response_use::ignored;
  /// Whether any attempt so far has received a response.
  bool has_response = false;
  /// How long all the upstreams have been unreachable.
  duration outage{};
};

/// Decides whether a call gets another attempt. The deadline is checked separately.
retry_decision decide_retry(const client_settings& settings, const retry_state& state);

/// Whether a server that gets a request twice does no more than if it got it once.
bool is_idempotent(std::string_view method);

}  // namespace eddy::http
