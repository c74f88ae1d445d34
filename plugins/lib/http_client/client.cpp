#include "plugins/lib/http_client/client.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/base/text.hpp"
#include "core/message/body_stream.hpp"
#include "plugins/lib/http_client/attempts.hpp"
#include "plugins/lib/http_client/error_response.hpp"
#include "plugins/lib/http_client/location_rewrite.hpp"

namespace eddy::http {
namespace {

using metrics::kind;
constexpr metrics::family in_flight{"eddy_upstream_requests_in_flight", kind::gauge,
                                    "Calls that wait for the head of an answer."};
constexpr metrics::family retried{"eddy_upstream_retries_total", kind::counter,
                                  "Attempts after a call's first."};

constexpr std::size_t default_max_in_flight = 16384;

/// Processors need the full response, not a range, an encoding or a 304 that the caller asked for.
void ask_for_whole_response(const http_request& caller, header_block& headers) {
  const std::string_view method = caller.method;
  const bool only_reads = method == "GET" || method == "HEAD";
  headers.remove_if([&](const header& field) {
    const auto is = [&](std::string_view name) { return same_header(field.name, name); };
    return is("Accept-Encoding") || is("Range") || is("If-Range") ||
           (only_reads && (is("If-None-Match") || is("If-Modified-Since")));
  });
}

/// Reads and discards a response body, to check that it is complete and to free its connection.
///
/// The status has already reported success. Once the request is fully sent, a body that does not
/// end is therefore aborted without a failure.
future<result<void>> discard(std::shared_ptr<body_stream> body,
                             const net::upstream_request& request,
                             const std::function<instant()>& deadline, scheduler& loop) {
  constexpr std::chrono::milliseconds check_interval{100};
  bool aborted = false;
  bool sent = false;
  net::timer limit{loop, [&] {
                     sent = !request.being_sent;
                     if (!sent && clock::now() < deadline())
                       return limit.set(from_now(check_interval));
                     aborted = true;
                     body->abort();
                   }};
  limit.set(from_now(check_interval));
  for (;;) {
    const auto piece = co_await body->read();
    if (piece && !piece->empty()) continue;
    if (piece || (aborted && sent)) co_return result<void>{};
    if (aborted) co_return fail(fault::timeout, "the upload did not end in time");
    co_return fail(answer_failure(piece.error()));
  }
}

}  // namespace

plugin::body_use client::body_use() const {
  if (reads_body()) return plugin::body_use::parts;
  const bool resends = sign || retries.value_or(0) != 0 ||
                       follow_redirects.value_or(redirect_scope::none) != redirect_scope::none;
  return resends ? plugin::body_use::whole : plugin::body_use::none;
}

std::optional<error> client::known_failure() const {
  if (!shared_->ready) return std::nullopt;
  if (!shared_->servers->current()->any_up())
    return error{fault::unavailable, "no upstream can be reached"};
  if (shared_->permits->full()) return queue_full();
  return std::nullopt;
}

bool client::servers_are_silent() const {
  if (!shared_->ready) return false;
  const auto servers = shared_->servers->current();
  return !servers->members.empty() && std::ranges::all_of(servers->members, [](const auto& one) {
    return one->unresponsive() || !one->up();
  });
}

upstream_ref client::make_own_group() const {
  upstream_settings own{connection(), upstreams};
  const auto& fixed = url.fixed_origin();
  if (own.servers.empty() && fixed) own.servers.push_back({*fixed});
  const bool needs_tls = own.servers.empty() || oauth2.enabled;
  return std::make_shared<upstream_group>(std::move(own), plugin::identity{}, needs_tls);
}

void client::connect(const plugin::host& here) {
  retries_meter_ = here.meter(retried);
  in_flight_meter_ = here.meter(in_flight);

  const std::lock_guard lock{shared_->opening};
  if (jwt.enabled && !shared_->ready) {
    auto token = jwt.authorization();
    if (!token) throw std::runtime_error{"jwt: " + token.error().summary};
    shared_->jwt_authorization = std::move(*token);
  }
  if (!shared_->group) shared_->group = group ? group : make_own_group();
  auto opened = shared_->group->open(here);
  pool_ = std::move(opened.pool);
  if (shared_->ready) return;
  shared_->servers = std::move(opened.servers);
  shared_->permits.emplace(max_in_flight.value_or(default_max_in_flight), max_queued);
  shared_->ready = true;
}

const std::shared_ptr<const balancer>& client::current_balancer() const {
  const auto version = shared_->servers->version();
  if (std::exchange(balancer_version_, version) != version) balancer_ = shared_->servers->current();
  return balancer_;
}

bool client::sends_as_multipart(const batch& messages) const {
  // A multipart request that was split into parts is joined again, even if only one part is left.
  return (batch_as_multipart && messages.size() > 1) ||
         ((forward_request || batch_as_multipart) && messages.front().is_part);
}

future<outcome> client::call(const batch& messages, std::size_t index, response_use use,
                             const plugin::host& here, bloblang::batch_memo::results* memo) const {
  const auto& origin = *messages[index].meta.origin();
  const auto* caller = forward_request && origin.request ? &*origin.request : nullptr;
  // A TRACE or OPTIONS with `Max-Forwards: 0` gets its response from eddy.
  if (caller != nullptr && is_final_recipient(*caller)) {
    co_return outcome{std::nullopt, response::from_upstream({200, {}, make_payload(origin, "")})};
  }

  // Build the request, on a worker thread if that reads a large body.
  const bool joined = sends_as_multipart(messages);
  auto outgoing = co_await compute(here.loop, (joined || reads_body()) && heavy(messages), [&] {
    const bloblang::batch_memo remembering{memo};
    return build_request(*this, messages, index, joined, use == response_use::read);
  });
  if (!outgoing) co_return outcome{std::move(outgoing.error())};

  auto& headers = outgoing->request->headers;
  if (jwt.enabled) headers.set("Authorization", shared_->jwt_authorization);
  if ((is_read_whole(use) || origin.processes_response) && caller != nullptr) {
    ask_for_whole_response(*caller, headers);
  }
  if (use == response_use::proxied && caller != nullptr && caller->upgrade) {
    // Only WebSocket upgrades are forwarded. After an upgrade to HTTP/2, the caller could send any
    // request past the pipeline's checks.
    const auto protocol = caller->headers.find("Upgrade").value_or("");
    if (equal_ignoring_case(protocol, "websocket")) {
      headers.add_trusted("Connection", "Upgrade");
      headers.add_trusted("Upgrade", protocol);
      outgoing->request->upgrade = true;
    }
  }

  // Send the request, with failover and retries.
  attempts sending{*this, *outgoing, origin, use, here};
  auto called = co_await sending.run();
  if (!called.answer) co_return called;
  if (caller != nullptr) rewrite_locations(called.answer->headers, *this, *caller, *outgoing);
  if (called.failure) {
    // Quote the error body in the failure, unless the caller will read the body itself. A polling
    // input needs no quote either, because it only logs failures and quotes are never logged.
    const bool quote_body = is_proxied(use)
                                ? !origin.wants_response() && !called.answer->body()->stream
                                : use != response_use::fetched;
    if (quote_body) {
      auto quoting = quote_error_body(called.answer->body(), sending.last_sent(), *called.failure,
                                      *origin.policy, here.loop, sending.deadline());
      co_await quoting;
    }
    co_return called;
  }

  // On success, a streamed body is passed on, discarded or buffered, depending on `use`.
  if (!called.answer->body()->stream || use == response_use::proxied ||
      use == response_use::fetched) {
    co_return called;
  }

  const auto& body = called.answer->body();
  if (use == response_use::ignored) {
    const std::function<instant()> deadline = [&] { return sending.deadline(); };
    auto finished = co_await discard(body->stream, sending.last_sent(), deadline, here.loop);
    if (!finished) co_return outcome{std::move(finished.error())};
  } else {
    auto whole = co_await collect_answer(body, origin, here.loop, sending.deadline());
    if (!whole) co_return outcome{std::move(whole.error())};
    called.answer->messages.front().set_body(std::move(*whole));
  }
  co_return sending.with_final_status(std::move(called));
}

}  // namespace eddy::http
