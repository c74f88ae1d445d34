#include "plugins/lib/http_client/retry_policy.hpp"

#include <algorithm>
#include <array>

#include "plugins/lib/http_client/status.hpp"

namespace eddy::http {
namespace {

constexpr std::uint32_t default_retries = 3;

bool contains(const std::vector<unsigned>& statuses, unsigned status) {
  return std::ranges::find(statuses, status) != statuses.end();
}

}  // namespace

bool is_idempotent(std::string_view method) {
  constexpr std::array methods{"GET", "HEAD", "PUT", "DELETE", "OPTIONS", "TRACE"};
  return std::ranges::find(methods, method) != methods.end();
}

status_class classify_status(const client_settings& settings, unsigned status) {
  if (contains(settings.drop_on, status)) return status_class::permanent;
  if (settings.backoff_on && contains(*settings.backoff_on, status)) return status_class::throttled;
  if (status < 300 || contains(settings.successful_on, status)) return status_class::success;
  if (!settings.backoff_on && status == 429) return status_class::throttled;
  if (status / 100 == 3 || blames_message(status)) return status_class::permanent;
  return status == 401 || status == 403 ? status_class::access_denied : status_class::retriable;
}

bool should_follow_redirect(const client_settings& settings, response_use use, unsigned status) {
  if (!is_redirect(status) || (is_proxied(use) && !settings.follow_redirects)) return false;
  return !contains(settings.successful_on, status) && !contains(settings.drop_on, status) &&
         !(settings.backoff_on && contains(*settings.backoff_on, status));
}

attempt_result classify_failure(const net::call_failure& failure) {
  using enum net::call_failure::stage;
  // An unparsable response is permanent: the request arrived, and would get the same response.
  if (failure.when == own_side || failure.cause.permanent()) return attempt_result::done;
  return failure.when == connecting ? attempt_result::not_sent : attempt_result::maybe_sent;
}

retry_decision decide_resend(const request_traits& request) {
  if (request.body_consumed) return retry_decision::body_consumed;
  // An input delivers at least once, so its upstream must already tolerate duplicates.
  if (is_idempotent(request.method) || is_unattended(request.from)) return retry_decision::retry;
  return retry_decision::not_idempotent;
}

retry_decision decide_retry(const client_settings& settings, const retry_state& state) {
  using enum retry_decision;
  if (state.last == attempt_result::done) return not_retriable;
  if (state.request.from == sender::mirror) return mirrored;
  if (state.retries_used >= settings.retries.value_or(default_retries)) return retries_exhausted;
  if (state.request.body_consumed) return body_consumed;
  // Setting `retries` allows any request to be sent twice. The rules below are the default.
  if (settings.retries) return retry;
  // Retrying an input's delivery here would duplicate the host's retries, and delay a fallback.
  if (is_unattended(state.request.from)) return is_read_whole(state.use) ? retry : left_to_host;
  if (state.has_response && state.use == response_use::proxied) return response_is_proxied;
  if (state.last != attempt_result::not_sent) return decide_resend(state.request);
  // The default retries cover a restart. In a longer outage they would only keep callers waiting.
  return state.outage < settings.reconnect_delay() * default_retries ? retry : long_outage;
}

}  // namespace eddy::http
