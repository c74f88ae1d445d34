#include "plugins/lib/http_client/attempts.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/async/backoff.hpp"
#include "core/async/pause.hpp"
#include "core/message/body_stream.hpp"
#include "plugins/lib/evaluation/pacing.hpp"
#include "plugins/lib/http_client/refusal.hpp"
#include "plugins/lib/http_client/status.hpp"

namespace eddy::http {
namespace {

using stage = net::call_failure::stage;

constexpr std::uint32_t default_retries = 3;
constexpr std::chrono::seconds timeout_without_caller{5};

bool contains(const std::vector<unsigned>& statuses, unsigned status) {
  return std::ranges::find(statuses, status) != statuses.end();
}

bool is_idempotent(std::string_view method) {
  constexpr std::array methods{"GET", "HEAD", "PUT", "DELETE", "OPTIONS", "TRACE"};
  return std::ranges::find(methods, method) != methods.end();
}

/// A body that streams, together with what stays taken until it has gone.
struct streamed_body {
  std::shared_ptr<const payload> body;
  semaphore::permit permit;
  usage_counter::reservation load;
};

}  // namespace

client::attempts::attempts(const client& owner, const outgoing_request& outgoing,
                           const exchange& origin, answer_use use, const plugin::host& here)
    : client_{owner}, outgoing_{outgoing}, exchange_{origin}, use_{use}, here_{here} {}

instant client::attempts::deadline() const {
  // As the caller's deadline moves with a streamed upload, so does ours.
  return std::min(
      exchange_.deadline.load(),
      later(attempt_deadline_, exchange_.deadline.load() - exchange_deadline_at_start_));
}

future<outcome> client::attempts::run() {
  auto& permits = *client_.shared_->permits;
  permit_ = permits.try_acquire();
  if (!permit_) permit_ = co_await permits.acquire(here_.loop, &exchange_.caller_gone);
  if (!permit_) co_return outcome{queue_full()};

  backoff backoff_delays{client_.retry_period, client_.max_retry_backoff};
  for (std::uint32_t retries_used = 0;; ++retries_used) {
    if (client_.rate_limit) {
      auto allowed = co_await wait_for_rate_limit();
      if (!allowed && !outcome_.failure) outcome_.failure = std::move(allowed.error());
      if (!allowed) break;
    }
    if (exchange_.abandoned()) {
      if (!outcome_.failure) outcome_.failure = error{fault::timeout, "the caller no longer waits"};
      break;
    }
    if (retries_used != 0) client_.retries_meter_.add();
    const auto last = co_await try_servers();
    if (!may_retry(last, retries_used)) break;
    const auto delay = std::max<duration>(
        last == verdict::told_to_wait ? backoff_delays.next() : client_.retry_period,
        outcome_.failure->retry_after);
    if (from_now(delay) >= exchange_.deadline.load()) break;
    co_await wait(delay);
  }

  if (outcome_.answer && outcome_.answer->body()->stream) {
    const auto& body = outcome_.answer->body();
    const auto held =
        std::make_shared<streamed_body>(body, std::move(permit_), std::move(server_load_));
    outcome_.answer->messages.front().set_body({held, held->body.get()});
  }
  co_return std::move(outcome_);
}

future<void> client::attempts::wait(duration delay) const {
  if (use_ == answer_use::fetched)
    return evaluation::sleep_until(here_.loop, from_now(delay), exchange_.caller_gone);
  return pause(here_.loop, delay, exchange_);
}

future<result<void>> client::attempts::wait_for_rate_limit() {
  while (!exchange_.abandoned()) {
    const auto delay = client_.rate_limit->take();
    if (delay == duration{}) break;
    if (from_now(delay) >= exchange_.deadline.load()) {
      co_return fail(fault::unavailable, "the rate limit allows no call before the deadline");
    }
    co_await wait(delay);
  }
  co_return result<void>{};
}

net::call_options client::attempts::make_options(bool more_servers) const {
  net::call_options options{[this] { return deadline(); }};
  if (more_servers) options.connect_by = from_now(client_.connect_timeout);
  // A copy that is under way goes on without the caller.
  if (use_ == answer_use::fetched || (use_ != answer_use::ignored && exchange_.caller_waits()))
    options.cancelled = &exchange_.caller_gone;
  if (use_ == answer_use::proxied) {
    options.send_informational = [this](unsigned status, const header_block& headers) {
      if (exchange_.send_informational) exchange_.send_informational(status, headers);
    };
  }
  return options;
}

future<client::attempts::verdict> client::attempts::try_servers() {
  const auto attempt_timeout = exchange_.deadline.load() == never
                                   ? client_.timeout.value_or(timeout_without_caller)
                                   : client_.timeout;
  exchange_deadline_at_start_ = exchange_.deadline;
  attempt_deadline_ = attempt_timeout ? from_now(*attempt_timeout) : never;
  redirected_.reset();
  auto& request = *outgoing_.request;
  auto& shared = *client_.shared_;
  if (client_.oauth2.enabled) {
    auto token = co_await shared.tokens.authorization(client_.oauth2, *client_.pool_, here_.loop,
                                                      deadline());
    if (!token) {
      if (!outcome_.answer) outcome_.failure = std::move(token.error());
      co_return verdict::settled;
    }
    request.headers.set("Authorization", *token);
  }

  auto& servers = *shared.servers;
  std::vector<upstream*> tried;
  auto* member = outgoing_.server ? nullptr : servers.pick(tried);
  bool sent = false;
  for (bool fresh_connection = false;;) {
    const auto& server = member != nullptr ? member->server : *outgoing_.server;
    auto load = servers.size() > 1 ? member->in_flight.take() : usage_counter::reservation{};
    auto options = make_options(tried.size() + 1 < servers.size());
    options.fresh_connection = fresh_connection;
    client_.in_flight_meter_.add();
    auto calling = client_.pool_->call(server, outgoing_.request, std::move(options));
    auto received = co_await calling;
    client_.in_flight_meter_.add(-1);
    if (client_.dump.enabled()) {
      client_.dump.write(server, request, received ? &*received : nullptr, exchange_, here_);
    }
    if (received) {
      if (member != nullptr) servers.record_result(*member, received->status < 500, here_);
      if (!follows(received->status))
        co_return handle_response(std::move(*received), server, std::move(load));
      addressed_request first{server, outgoing_.request};
      auto following = follow_redirects(std::move(*received), std::move(first), std::move(load));
      co_return co_await following;
    }

    const auto when = received.error().when;
    if (member != nullptr && when == stage::connecting) {
      servers.mark_unreachable(*member, received.error().cause.summary, client_.pool_, here_);
    } else if (member != nullptr && when == stage::sent) {
      servers.record_result(*member, false, here_);
    }
    if (handle_failure(std::move(received.error()), server) == verdict::settled) {
      co_return verdict::settled;
    }

    sent |= when != stage::connecting;
    const bool safe = when == stage::connecting || may_repeat();
    if (!safe || exchange_.abandoned() || clock::now() >= deadline()) break;
    fresh_connection = when == stage::stale;
    if (!fresh_connection) {
      if (member == nullptr) break;
      tried.push_back(member);
      member = servers.pick(tried);
      if (member == nullptr) break;
    }
    client_.retries_meter_.add();
  }
  co_return sent ? verdict::maybe_sent : verdict::unsent;
}

bool client::attempts::follows(unsigned status) const {
  if (!is_redirect(status) || (is_proxied(use_) && !client_.follow_redirects)) return false;
  return !contains(client_.successful_on, status) && !contains(client_.drop_on, status) &&
         !(client_.backoff_on && contains(*client_.backoff_on, status));
}

future<client::attempts::verdict> client::attempts::follow_redirects(
    http_response received, addressed_request sent, usage_counter::reservation load) {
  const redirect_policy policy{client_.follow_redirects.value_or(redirect_scope::same_host),
                               client_.upstreams,
                               client_.tls.enabled && !client_.tls.client_certs.empty()};
  for (unsigned followed = 0; follows(received.status); ++followed) {
    auto next = policy.follow(sent, received, followed);
    if (!next) {
      const auto last = handle_response(std::move(received), sent.server, std::move(load));
      outcome_.failure->summary += ", a redirect that is not followed: " + next.error().summary;
      co_return last;
    }
    received = {};
    sent = std::move(*next);
    redirected_ = sent.request;
    auto options = make_options(false);
    for (;;) {
      client_.in_flight_meter_.add();
      auto calling = client_.pool_->call(sent.server, sent.request, net::call_options{options});
      auto called = co_await calling;
      client_.in_flight_meter_.add(-1);
      if (client_.dump.enabled()) {
        client_.dump.write(sent.server, *sent.request, called ? &*called : nullptr, exchange_,
                           here_);
      }
      if (called) {
        received = std::move(*called);
        break;
      }
      options.fresh_connection = called.error().when == stage::stale && may_repeat();
      if (!options.fresh_connection)
        co_return handle_failure(std::move(called.error()), sent.server);
    }
  }
  co_return handle_response(std::move(received), sent.server, std::move(load));
}

client::attempts::verdict client::attempts::handle_failure(net::call_failure failure,
                                                           const net::origin& server) {
  auto& [cause, when] = failure;
  // An answer that cannot be parsed shows that the request arrived, and would come again.
  const bool settled = when == stage::own_side || cause.permanent();
  if (when != stage::own_side) cause.summary.insert(0, server.text() + ": ");
  if (!outcome_.answer) outcome_.failure = std::move(cause);
  if (settled) return verdict::settled;
  return when == stage::connecting ? verdict::unsent : verdict::maybe_sent;
}

client::attempts::verdict client::attempts::handle_response(http_response received,
                                                            const net::origin& server,
                                                            usage_counter::reservation load) {
  const auto status = received.status;
  outcome_ = {std::nullopt, response::from_upstream(std::move(received))};
  server_load_ = std::move(load);
  if (status == 401 && client_.oauth2.enabled) {
    client_.shared_->tokens.invalidate(last_sent().headers.find("Authorization").value_or(""));
  }

  const bool dropped = contains(client_.drop_on, status);
  const bool accepted = status < 300 || contains(client_.successful_on, status);
  const bool slow_down =
      client_.backoff_on ? contains(*client_.backoff_on, status) : status == 429 && !accepted;
  if (accepted && !dropped && !slow_down) return verdict::settled;

  const bool permanent = dropped || ((status / 100 == 3 || blames_message(status)) && !slow_down);
  outcome_.failure = error{permanent ? fault::refused : fault::delivery,
                           fmt::format("{} answered {}", server.text(), status)};
  if (permanent) return verdict::settled;
  // An input that waits holds up no message.
  const auto longest_wait =
      use_ == answer_use::fetched ? duration{std::chrono::hours{1}} : client_.max_retry_backoff;
  note_retry_after(status, outcome_.answer->headers, longest_wait, *outcome_.failure);
  if (slow_down) return verdict::told_to_wait;
  return status >= 500 || status == 408 || status == 429 ? verdict::maybe_sent : verdict::settled;
}

/// Whether a request that a server may have seen can go out again at once, unasked.
bool client::attempts::may_repeat() const {
  const auto& request = *outgoing_.request;
  if (request.body->stream && !request.body->stream->untouched()) return false;
  return is_idempotent(request.method) || exchange_.from == sender::input;
}

bool client::attempts::may_retry(verdict last, std::uint32_t retries_used) const {
  if (last == verdict::settled || exchange_.from == sender::mirror) return false;
  if (retries_used >= client_.retries.value_or(default_retries)) return false;
  if (client_.retries) return true;
  // The host of a persistent delivery has retries of its own, and a fallback should come at once.
  if (!exchange_.caller_waits()) return is_read_whole(use_);
  if (outcome_.answer && use_ == answer_use::proxied) return false;
  if (last != verdict::unsent) return may_repeat();
  // These retries ride out a restart. In a longer outage they would only keep callers waiting.
  return client_.shared_->servers->outage_duration() < client_.retry_period * default_retries;
}

}  // namespace eddy::http
