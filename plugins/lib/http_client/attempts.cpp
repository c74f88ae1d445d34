#include "plugins/lib/http_client/attempts.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/async/pause.hpp"
#include "core/http/grpc.hpp"
#include "core/message/body_stream.hpp"
#include "core/runtime/delivery_policy.hpp"
#include "plugins/lib/http_client/error_response.hpp"
#include "plugins/lib/http_client/status.hpp"

namespace eddy::http {
namespace {

using stage = net::call_failure::stage;

constexpr std::chrono::seconds timeout_without_caller{5};

/// A streamed response body, with the reservations that its call holds until the body is released.
struct held_response {
  std::shared_ptr<const payload> body;
  semaphore::permit permit;
  /// Owns the counter of `load`.
  std::shared_ptr<const balancer> servers;
  usage_counter::reservation load;
  /// For a gRPC response, whose status comes last: records that status with the server.
  std::shared_ptr<void> on_release;
};

std::string describe_status(unsigned status, std::optional<grpc::code> said) {
  return said ? fmt::format("gRPC status {}", static_cast<unsigned>(*said))
              : std::to_string(status);
}

/// Whether the response's real status is still to come, in its trailers.
bool awaits_grpc_status(const http_response& received) {
  return received.body->stream && received.status == 200 &&
         grpc::is_content_type(received.body->content_type);
}

/// Tells a gRPC server how much of its caller's deadline is left.
/// `forwarded` is set once the header is known to be the caller's, and not the config's.
void update_grpc_timeout(const exchange& origin, header_block& headers, bool& forwarded) {
  if (!origin.request || origin.request->deadline == never || !origin.caller_waits()) return;
  forwarded |= headers.find("Grpc-Timeout") == origin.request->headers.find("Grpc-Timeout");
  if (!forwarded) return;
  headers.set("Grpc-Timeout", grpc::format_timeout(origin.request->deadline - clock::now()));
}

}  // namespace

client::attempts::attempts(const client& owner, const outgoing_request& outgoing,
                           const exchange& origin, response_use use, const plugin::host& here)
    : client_{owner},
      outgoing_{outgoing},
      exchange_{origin},
      use_{use},
      here_{here},
      observed_{origin, here.self, outgoing.propagates_trace} {}

instant client::attempts::deadline() const {
  // A streamed upload extends the exchange's deadline. The attempt's is extended by as much.
  return std::min(
      exchange_.deadline.load(),
      later(attempt_deadline_, exchange_.deadline.load() - exchange_deadline_at_start_));
}

future<outcome> client::attempts::run() {
  // Wait for a share of `max_in_flight`. It is kept across retries.
  auto& permits = *client_.shared_->permits;
  permit_ = permits.try_acquire();
  if (!permit_) permit_ = co_await permits.acquire(here_.loop, &exchange_.caller_gone);
  if (!permit_) co_return outcome{queue_full()};

  retry_timer throttled{{client_.retry_delay(), client_.max_retry_backoff}};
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
    if (last == attempt_result::done || !may_retry(last, retries_used)) break;
    retry_timer steady{backoff::fixed(last == attempt_result::not_sent ? client_.reconnect_delay()
                                                                       : client_.retry_delay())};
    auto& timer = last == attempt_result::throttled ? throttled : steady;
    const bool in_time = co_await timer.wait(here_.loop, *outcome_.failure, exchange_);
    if (!in_time) break;
  }

  // A streamed body still occupies its connection, so the body takes over the reservations.
  if (outcome_.answer && outcome_.answer->body()->stream) {
    const auto& body = outcome_.answer->body();
    const auto held = std::make_shared<held_response>(
        body, std::move(permit_), servers_, std::move(server_load_), std::move(judges_server_));
    outcome_.answer->messages.front().set_body({held, held->body.get()});
  }
  co_return std::move(outcome_);
}

future<result<void>> client::attempts::wait_for_rate_limit() {
  while (!exchange_.abandoned()) {
    auto counting = client_.rate_limit->take({}, here_.loop);
    const auto counted = co_await counting;
    if (counted.allowed) break;
    const auto delay = counted.reset;
    if (from_now(delay) >= exchange_.deadline.load()) {
      co_return fail(fault::unavailable, "the rate limit allows no call before the deadline");
    }
    co_await pause(here_.loop, delay, exchange_);
  }
  co_return result<void>{};
}

net::call_options client::attempts::make_options(bool more_servers) const {
  net::call_options options{[this] { return deadline(); }};
  options.user = exchange_.user;
  if (more_servers) options.connect_by = from_now(client_.connect_timeout);
  // A call whose response is ignored, such as a copy to an archive, continues if the caller leaves.
  if (use_ == response_use::fetched || (use_ != response_use::ignored && exchange_.caller_waits()))
    options.cancelled = &exchange_.caller_gone;
  if (use_ == response_use::proxied) {
    options.send_informational = [this](unsigned status, const header_block& headers) {
      if (exchange_.send_informational) exchange_.send_informational(status, headers);
    };
  }
  return options;
}

future<attempt_result> client::attempts::try_servers() {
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
      co_return attempt_result::done;
    }
    request.headers.set("Authorization", *token);
  }

  update_grpc_timeout(exchange_, request.headers, forwarded_timeout_);
  if (client_.sign) client_.sign->sign(request, exchange_);

  if (const auto& latest = client_.current_balancer(); latest != servers_) {
    server_load_ = {};
    servers_ = latest;
  }
  const auto& servers = *servers_;
  std::vector<upstream*> tried;
  // `member` is null when the URL's host is interpolated, which leaves no upstreams to pick from.
  auto* member = outgoing_.server ? nullptr : servers.pick(tried, outgoing_.hash_key);
  bool sent = false;
  for (bool fresh_connection = false;;) {
    const auto& server = member != nullptr ? member->server : *outgoing_.server;
    auto load = servers.size() > 1 ? member->in_flight.take() : usage_counter::reservation{};
    auto options = make_options(tried.size() + 1 < servers.size());
    options.fresh_connection = fresh_connection;
    client_.in_flight_meter_.add();
    const bool grpc_stream = request.body->stream && exchange_.request && exchange_.request->grpc;
    if (grpc_stream) exchange_.relays_grpc_stream = true;
    if (member != nullptr) {
      ++member->unanswered;
      shared.servers->start_watching(*member, client_.pool_, here_);
    }
    observed_.begin_attempt(server, request);
    auto calling = client_.pool_->call(server, outgoing_.request, std::move(options));
    auto received = co_await calling;
    observed_.end_attempt(received);
    if (member != nullptr) --member->unanswered;
    if (grpc_stream) exchange_.relays_grpc_stream = false;
    client_.in_flight_meter_.add(-1);
    if (client_.dump.enabled()) {
      client_.dump.write(server, request, received ? &*received : nullptr, exchange_, here_);
    }
    if (received) {
      if (member != nullptr) record_response(*member, *received);
      if (!should_follow_redirect(client_, use_, received->status)) {
        co_return handle_response(std::move(*received), server, std::move(load));
      }
      addressed_request first{server, outgoing_.request};
      auto following = follow_redirects(std::move(*received), std::move(first), std::move(load));
      co_return co_await following;
    }

    const auto when = received.error().when;
    if (member != nullptr)
      shared.servers->record_failure(*member, received.error(), client_.pool_, here_);
    if (handle_failure(std::move(received.error()), server) == attempt_result::done) {
      co_return attempt_result::done;
    }

    sent |= when != stage::connecting;
    const bool safe = when == stage::connecting || may_resend();
    if (!safe || exchange_.abandoned() || clock::now() >= deadline()) break;
    // After a stale pooled connection, try the same server on a new one. Otherwise, fail over.
    fresh_connection = when == stage::stale;
    if (!fresh_connection) {
      if (member == nullptr) break;
      tried.push_back(member);
      member = servers.pick(tried, outgoing_.hash_key);
      if (member == nullptr) break;
    }
    client_.retries_meter_.add();
  }
  co_return sent ? attempt_result::maybe_sent : attempt_result::not_sent;
}

future<attempt_result> client::attempts::follow_redirects(http_response received,
                                                          addressed_request sent,
                                                          usage_counter::reservation load) {
  const auto own_servers = client_.server_origins();
  const auto& tls = client_.connection().tls;
  const redirect_policy policy{client_.follow_redirects.value_or(redirect_scope::same_host),
                               own_servers, tls.enabled && !tls.client_certs.empty()};
  for (unsigned followed = 0; should_follow_redirect(client_, use_, received.status); ++followed) {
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
    // This loop repeats only to replace a stale pooled connection.
    for (;;) {
      client_.in_flight_meter_.add();
      observed_.begin_attempt(sent.server, *sent.request);
      auto calling = client_.pool_->call(sent.server, sent.request, net::call_options{options});
      auto called = co_await calling;
      observed_.end_attempt(called);
      client_.in_flight_meter_.add(-1);
      if (client_.dump.enabled()) {
        client_.dump.write(sent.server, *sent.request, called ? &*called : nullptr, exchange_,
                           here_);
      }
      if (called) {
        received = std::move(*called);
        break;
      }
      options.fresh_connection = called.error().when == stage::stale && may_resend();
      if (!options.fresh_connection)
        co_return handle_failure(std::move(called.error()), sent.server);
    }
  }
  co_return handle_response(std::move(received), sent.server, std::move(load));
}

void client::attempts::record_response(upstream& member, const http_response& received) {
  const auto owner = client_.shared_->servers->as_owner(here_);
  if (!awaits_grpc_status(received)) {
    return member.record_response(
        grpc::effective_status(received.status, received.headers, *received.body), owner);
  }
  member.mark_reachable(owner);
  member.mark_responsive(owner);
  // The set keeps the name that `owner` refers to.
  judges_server_ = {nullptr, [set = client_.shared_->servers, server = member.shared_from_this(),
                              trailers = received.body->trailers, owner](void*) {
                      if (const auto status = grpc::status_in({}, trailers.get())) {
                        server->record_response(grpc::http_status_for(*status), owner);
                      }
                    }};
}

attempt_result client::attempts::handle_response(http_response received, const net::origin& server,
                                                 usage_counter::reservation load) {
  const auto status = grpc::effective_status(received.status, received.headers, *received.body);
  if (awaits_grpc_status(received)) answered_by_ = server;
  const auto said = status == received.status
                        ? std::nullopt
                        : grpc::status_in(received.headers, received.body->trailers.get());
  outcome_ = {std::nullopt, response::from_upstream(std::move(received))};
  server_load_ = std::move(load);
  if (status == 401 && client_.oauth2.enabled) {
    client_.shared_->tokens.invalidate(last_sent().headers.find("Authorization").value_or(""));
  }

  const auto kind = classify_status(client_, status);
  if (kind == status_class::success) return attempt_result::done;

  const bool permanent = kind == status_class::permanent;
  outcome_.failure =
      error{permanent ? fault::refused : fault::delivery,
            fmt::format("{} answered {}", server.text(), describe_status(status, said))};
  if (permanent || kind == status_class::access_denied) return attempt_result::done;
  // Where the path varies, such a status may speak for one path and not for the whole server.
  outcome_.failure->outage =
      blames_server(status) && client_.url.constant() && !client_.forward_request;
  // A polling input delays no message while it waits, so it can honour a longer Retry-After.
  const auto longest_wait =
      use_ == response_use::fetched ? duration{std::chrono::hours{1}} : client_.max_retry_backoff;
  set_retry_after(status, outcome_.answer->headers, longest_wait, *outcome_.failure);
  return kind == status_class::throttled ? attempt_result::throttled : attempt_result::maybe_sent;
}

outcome client::attempts::with_final_status(outcome read_to_end) {
  auto& answer = read_to_end.answer.value();
  if (!answered_by_) return read_to_end;
  auto whole = std::make_shared<eddy::payload>("", answer.body()->content_type);
  whole->trailers = answer.body()->trailers;
  handle_response({answer.status, answer.headers, whole}, *answered_by_, {});
  read_to_end.failure = std::move(outcome_.failure);
  return read_to_end;
}

attempt_result client::attempts::handle_failure(net::call_failure failure,
                                                const net::origin& server) {
  const auto classified = classify_failure(failure);
  auto& [cause, when] = failure;
  if (when != stage::own_side) cause.summary.insert(0, server.text() + ": ");
  cause.outage = when == stage::connecting;
  if (!outcome_.answer) outcome_.failure = std::move(cause);
  return classified;
}

request_traits client::attempts::traits() const {
  const auto& request = *outgoing_.request;
  const auto& stream = request.body->stream;
  return {.method = request.method,
          .from = exchange_.from,
          .body_consumed = stream && !stream->untouched()};
}

bool client::attempts::may_resend() const {
  return decide_resend(traits()) == retry_decision::retry;
}

bool client::attempts::may_retry(attempt_result last, std::uint32_t retries_used) const {
  const retry_state state{.last = last,
                          .retries_used = retries_used,
                          .request = traits(),
                          .use = use_,
                          .has_response = outcome_.answer.has_value(),
                          .outage = servers_ ? servers_->outage_duration() : duration{}};
  return decide_retry(client_, state) == retry_decision::retry;
}

}  // namespace eddy::http
