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
struct streaming_answer {
  std::shared_ptr<const payload> body;
  semaphore::permit place;
  usage_counter::reservation busy;
};

}  // namespace

client::attempts::attempts(const client& owner, const outgoing_request& request,
                           const exchange& origin, answer_use use, const plugin::host& here)
    : owner_{owner}, request_{request}, origin_{origin}, use_{use}, here_{here} {}

instant client::attempts::deadline() const {
  // As the caller's deadline moves with a streamed upload, so does ours.
  return std::min(origin_.deadline.load(),
                  later(own_deadline_, origin_.deadline.load() - deadline_at_start_));
}

future<outcome> client::attempts::run() {
  auto& places = *owner_.shared_->places;
  place_ = places.try_acquire();
  if (!place_) place_ = co_await places.acquire(here_.loop, &origin_.caller_gone);
  if (!place_) co_return outcome{queue_full()};

  backoff growing_gaps{owner_.retry_period, owner_.max_retry_backoff};
  for (std::uint32_t retries_used = 0;; ++retries_used) {
    if (owner_.rate_limit) {
      auto allowed = co_await wait_for_rate_limit();
      if (!allowed && !best_.failure) best_.failure = std::move(allowed.error());
      if (!allowed) break;
    }
    if (origin_.abandoned()) {
      if (!best_.failure) best_.failure = error{fault::timeout, "the caller no longer waits"};
      break;
    }
    if (retries_used != 0) owner_.retries_meter_.add();
    const auto last = co_await try_servers();
    if (!may_retry(last, retries_used)) break;
    const auto gap = std::max<duration>(
        last == verdict::told_to_wait ? growing_gaps.next() : owner_.retry_period,
        best_.failure->retry_after);
    if (from_now(gap) >= origin_.deadline.load()) break;
    co_await wait(gap);
  }

  if (best_.answer && best_.answer->body()->stream) {
    const auto& body = best_.answer->body();
    const auto held =
        std::make_shared<streaming_answer>(body, std::move(place_), std::move(streaming_from_));
    best_.answer->messages.front().set_body({held, held->body.get()});
  }
  co_return std::move(best_);
}

future<void> client::attempts::wait(duration gap) const {
  if (use_ == answer_use::fetched)
    return evaluation::sleep_until(here_.loop, from_now(gap), origin_.caller_gone);
  return pause(here_.loop, gap, origin_);
}

future<result<void>> client::attempts::wait_for_rate_limit() {
  while (!origin_.abandoned()) {
    const auto gap = owner_.rate_limit->take();
    if (gap == duration{}) break;
    if (from_now(gap) >= origin_.deadline.load()) {
      co_return fail(fault::unavailable, "the rate limit allows no call before the deadline");
    }
    co_await wait(gap);
  }
  co_return result<void>{};
}

net::call_options client::attempts::options(bool more_servers) const {
  net::call_options made{[this] { return deadline(); }};
  if (more_servers) made.connect_by = from_now(owner_.connect_timeout);
  // A copy that is under way goes on without the caller.
  if (use_ == answer_use::fetched || (use_ != answer_use::ignored && origin_.caller_waits()))
    made.cancelled = &origin_.caller_gone;
  if (use_ == answer_use::proxied) {
    made.send_informational = [this](unsigned status, const header_block& headers) {
      if (origin_.send_informational) origin_.send_informational(status, headers);
    };
  }
  return made;
}

future<client::attempts::verdict> client::attempts::try_servers() {
  const auto own_timeout = origin_.deadline.load() == never
                               ? owner_.timeout.value_or(timeout_without_caller)
                               : owner_.timeout;
  deadline_at_start_ = origin_.deadline;
  own_deadline_ = own_timeout ? from_now(*own_timeout) : never;
  redirected_.reset();
  auto& content = *request_.content;
  auto& shared = *owner_.shared_;
  if (owner_.oauth2.enabled) {
    auto token =
        co_await shared.tokens.authorization(owner_.oauth2, *owner_.pool_, here_.loop, deadline());
    if (!token) {
      if (!best_.answer) best_.failure = std::move(token.error());
      co_return verdict::settled;
    }
    content.headers.set("Authorization", *token);
  }

  auto& servers = *shared.servers;
  std::vector<upstream*> tried;
  auto* member = request_.server ? nullptr : servers.pick(tried);
  bool sent = false;
  for (bool fresh_connection = false;;) {
    const auto& server = member != nullptr ? member->server : *request_.server;
    auto busy = servers.size() > 1 ? member->in_flight.take() : usage_counter::reservation{};
    auto conditions = options(tried.size() + 1 < servers.size());
    conditions.fresh_connection = fresh_connection;
    owner_.in_flight_meter_.add();
    auto calling = owner_.pool_->call(server, request_.content, std::move(conditions));
    auto answer = co_await calling;
    owner_.in_flight_meter_.add(-1);
    if (owner_.dump.wanted()) {
      owner_.dump.write(server, content, answer ? &*answer : nullptr, origin_, here_);
    }
    if (answer) {
      if (member != nullptr) servers.note_answer(*member, answer->status < 500, here_);
      if (!follows(answer->status)) co_return accept(std::move(*answer), server, std::move(busy));
      addressed_request first{server, request_.content};
      auto following = follow_redirects(std::move(*answer), std::move(first), std::move(busy));
      co_return co_await following;
    }

    const auto when = answer.error().when;
    if (member != nullptr && when == stage::connecting) {
      servers.note_unreachable(*member, answer.error().cause.summary, owner_.pool_, here_);
    } else if (member != nullptr && when == stage::sent) {
      servers.note_answer(*member, false, here_);
    }
    if (note_failure(std::move(answer.error()), server) == verdict::settled) {
      co_return verdict::settled;
    }

    sent |= when != stage::connecting;
    const bool safe = when == stage::connecting || may_repeat();
    if (!safe || origin_.abandoned() || clock::now() >= deadline()) break;
    fresh_connection = when == stage::stale;
    if (!fresh_connection) {
      if (member == nullptr) break;
      tried.push_back(member);
      member = servers.pick(tried);
      if (member == nullptr) break;
    }
    owner_.retries_meter_.add();
  }
  co_return sent ? verdict::maybe_sent : verdict::unsent;
}

bool client::attempts::follows(unsigned status) const {
  if (!is_redirect(status) || (is_proxied(use_) && !owner_.follow_redirects)) return false;
  return !contains(owner_.successful_on, status) && !contains(owner_.drop_on, status) &&
         !(owner_.backoff_on && contains(*owner_.backoff_on, status));
}

future<client::attempts::verdict> client::attempts::follow_redirects(
    http_response answer, addressed_request sent, usage_counter::reservation busy) {
  const redirect_policy policy{owner_.follow_redirects.value_or(redirect_scope::same_host),
                               owner_.upstreams,
                               owner_.tls.enabled && !owner_.tls.client_certs.empty()};
  for (unsigned followed = 0; follows(answer.status); ++followed) {
    auto next = policy.follow(sent, answer, followed);
    if (!next) {
      const auto last = accept(std::move(answer), sent.server, std::move(busy));
      best_.failure->summary += ", a redirect that is not followed: " + next.error().summary;
      co_return last;
    }
    answer = {};
    sent = std::move(*next);
    redirected_ = sent.content;
    auto conditions = options(false);
    for (;;) {
      owner_.in_flight_meter_.add();
      auto calling = owner_.pool_->call(sent.server, sent.content, net::call_options{conditions});
      auto called = co_await calling;
      owner_.in_flight_meter_.add(-1);
      if (owner_.dump.wanted()) {
        owner_.dump.write(sent.server, *sent.content, called ? &*called : nullptr, origin_, here_);
      }
      if (called) {
        answer = std::move(*called);
        break;
      }
      conditions.fresh_connection = called.error().when == stage::stale && may_repeat();
      if (!conditions.fresh_connection)
        co_return note_failure(std::move(called.error()), sent.server);
    }
  }
  co_return accept(std::move(answer), sent.server, std::move(busy));
}

client::attempts::verdict client::attempts::note_failure(net::call_failure failure,
                                                         const net::origin& server) {
  auto& [cause, when] = failure;
  // An answer that cannot be parsed shows that the request arrived, and would come again.
  const bool settled = when == stage::own_side || cause.permanent();
  if (when != stage::own_side) cause.summary.insert(0, server.text() + ": ");
  if (!best_.answer) best_.failure = std::move(cause);
  if (settled) return verdict::settled;
  return when == stage::connecting ? verdict::unsent : verdict::maybe_sent;
}

client::attempts::verdict client::attempts::accept(http_response answer, const net::origin& server,
                                                   usage_counter::reservation busy) {
  const auto status = answer.status;
  best_ = {std::nullopt, response::from_upstream(std::move(answer))};
  streaming_from_ = std::move(busy);
  if (status == 401 && owner_.oauth2.enabled) {
    owner_.shared_->tokens.forget(last_sent().headers.find("Authorization").value_or(""));
  }

  const bool dropped = contains(owner_.drop_on, status);
  const bool accepted = status < 300 || contains(owner_.successful_on, status);
  const bool slow_down =
      owner_.backoff_on ? contains(*owner_.backoff_on, status) : status == 429 && !accepted;
  if (accepted && !dropped && !slow_down) return verdict::settled;

  const bool permanent = dropped || ((status / 100 == 3 || blames_message(status)) && !slow_down);
  best_.failure = error{permanent ? fault::refused : fault::delivery,
                        fmt::format("{} answered {}", server.text(), status)};
  if (permanent) return verdict::settled;
  // An input that waits holds up no message.
  const auto longest_wait =
      use_ == answer_use::fetched ? duration{std::chrono::hours{1}} : owner_.max_retry_backoff;
  note_retry_after(status, best_.answer->headers, longest_wait, *best_.failure);
  if (slow_down) return verdict::told_to_wait;
  return status >= 500 || status == 408 || status == 429 ? verdict::maybe_sent : verdict::settled;
}

/// Whether a request that a server may have seen can go out again at once, unasked.
bool client::attempts::may_repeat() const {
  const auto& content = *request_.content;
  if (content.body->stream && !content.body->stream->untouched()) return false;
  return is_idempotent(content.method) || origin_.from == sender::input;
}

bool client::attempts::may_retry(verdict last, std::uint32_t retries_used) const {
  if (last == verdict::settled || origin_.from == sender::mirror) return false;
  if (retries_used >= owner_.retries.value_or(default_retries)) return false;
  if (owner_.retries) return true;
  // The host of a persistent delivery has retries of its own, and a fallback should come at once.
  if (!origin_.caller_waits()) return is_read_whole(use_);
  if (best_.answer && use_ == answer_use::proxied) return false;
  if (last != verdict::unsent) return may_repeat();
  // These retries ride out a restart. In a longer outage they would only keep callers waiting.
  return owner_.shared_->servers->outage() < owner_.retry_period * default_retries;
}

}  // namespace eddy::http
