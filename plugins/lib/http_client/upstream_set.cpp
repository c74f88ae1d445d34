#include "plugins/lib/http_client/upstream_set.hpp"

#include <algorithm>

#include "net/http/http_pool.hpp"

namespace eddy::http {
namespace {

using namespace std::chrono_literals;

constexpr auto reconnect_interval = 200ms;

constexpr auto watch_interval = 500ms;
/// How long a server with calls in flight may respond to nothing before it is probed.
constexpr auto max_quiet = 1s;
/// The least time between such probes. A server that only holds long polls is always quiet.
constexpr auto quiet_probe_gap = 5s;
constexpr auto probe_timeout = 2s;

std::shared_ptr<const net::upstream_request> own_request(std::string method, std::string target,
                                                         std::string_view user_agent) {
  auto request = std::make_shared<net::upstream_request>();
  request->method = std::move(method);
  request->target = std::move(target);
  request->headers.add_trusted("User-Agent", user_agent);
  request->body = std::make_shared<const payload>();
  return request;
}

}  // namespace

void health_check::describe(config::spec<health_check>& spec) {
  spec.field("path", &health_check::path, "The path to GET. A 2xx or 3xx passes the check.");
  spec.field("interval", &health_check::interval, "The time between checks.").min(duration{10ms});
  spec.field("timeout", &health_check::timeout, "The timeout of one check.").min(duration{1ms});
  spec.field(
          "failures", &health_check::failures,
          "How many consecutive failed checks mark a server as down. One success marks it as up.")
      .min(1);
  spec.require("path", "must start with / and hold no spaces", [](const health_check& c) {
    return c.path.starts_with('/') && std::ranges::all_of(c.path, [](char x) { return x > ' '; });
  });
}

upstream_set::upstream_set(std::span<const net::origin> servers, const plugin::host& here) {
  for (const auto& server : servers) members_.emplace_back(server, servers.size() > 1, here);
}

bool upstream_set::any_up() const {
  return members_.empty() || std::ranges::any_of(members_, &upstream::up);
}

duration upstream_set::outage_duration() const {
  auto start = members_.empty() ? never : instant{};
  for (const auto& member : members_) start = std::max(start, member.unreachable_since());
  return start == never ? duration{} : clock::now() - start;
}

upstream* upstream_set::pick(std::span<upstream* const> tried) {
  if (members_.size() == 1) return tried.empty() ? &members_.front() : nullptr;
  const auto now = clock::now();
  const auto rank = [now](const upstream& member) {
    return std::tuple{!member.up(), member.avoided(now), member.in_flight.used()};
  };
  // Servers of equal rank take turns, however many others lie between them.
  const auto first = next_.load(std::memory_order_relaxed);
  upstream* best = nullptr;
  auto next = first;
  for (std::size_t i = 0; i < members_.size(); ++i) {
    const auto index = (first + i) % members_.size();
    auto& member = members_[index];
    if (std::ranges::find(tried, &member) != tried.end()) continue;
    if (best != nullptr && rank(member) >= rank(*best)) continue;
    best = &member;
    next = index + 1;
  }
  next_.store(next, std::memory_order_relaxed);
  return best;
}

void upstream_set::record_failure(upstream& member, const net::call_failure& failure,
                                  const std::shared_ptr<net::http_pool>& pool,
                                  const plugin::host& here) {
  using enum net::call_failure::stage;
  // A stale connection or a failure on our side is not the server's fault.
  if (failure.when == stale || failure.when == own_side) return;
  const probe target{shared_from_this(), member, pool, here};
  if (failure.when == connecting) return mark_unreachable(target, failure.cause.summary);
  const bool timed_out = failure.cause.kind == fault::timeout;
  member.record_no_response(timed_out, clock::now(), here);
  if (timed_out) start_probe(target);
}

void upstream_set::mark_unreachable(const probe& target, const std::string& why) {
  const auto now = clock::now();
  if (target.member.record_unreachable(why, now, target.here)) schedule_reconnect(target, now);
}

// Between tries, a probe waits as a timer. A sleeping coroutine would leak if the loop stopped.

void upstream_set::schedule_reconnect(const probe& target, instant outage_start) {
  target.here.loop.after(reconnect_interval,
                         [target, outage_start] { reconnect(target, outage_start); });
}

detached upstream_set::reconnect(probe target, instant outage_start) {
  if (target.pool.expired() || target.member.unreachable_since() != outage_start) co_return;
  auto connecting = target.pool.lock()->warm(target.member.server, from_now(5s));
  const auto connected = co_await connecting;
  if (target.pool.expired()) co_return;
  if (connected) co_return target.member.mark_reachable(target.here);
  schedule_reconnect(target, outage_start);
}

void upstream_set::start_monitoring(const std::optional<health_check>& checks,
                                    const std::shared_ptr<net::http_pool>& pool,
                                    const plugin::host& here) {
  for (auto& member : members_) {
    const probe target{shared_from_this(), member, pool, here};
    // With no other server to prefer, it is enough to probe after a timeout.
    if (members_.size() > 1) watch(target, never, instant{});
    if (checks) check(target, *checks, 0);
  }
}

void upstream_set::watch(const probe& target, instant probe_at, instant not_before) {
  if (target.pool.expired()) return;
  auto& member = target.member;
  const auto now = clock::now();
  member.update_gauge();
  if (member.probing || member.watch_for_response()) {
    probe_at = never;
  } else if (now >= probe_at) {
    start_probe(target);
    probe_at = never;
    not_before = now + quiet_probe_gap;
  } else if (member.in_flight.used() != 0) {
    probe_at = std::min(probe_at, std::max<instant>(now + max_quiet, not_before));
  }
  target.here.loop.after(watch_interval,
                         [target, probe_at, not_before] { watch(target, probe_at, not_before); });
}

void upstream_set::start_probe(const probe& target) {
  if (!target.member.probing.exchange(true)) send_probe(target);
}

detached upstream_set::send_probe(probe target) {
  if (target.pool.expired()) co_return;
  auto& member = target.member;
  if (!member.quiet()) {
    member.probing = false;
    co_return member.mark_responsive(target.here);
  }
  net::call_options options{[due = from_now(probe_timeout)] { return due; }};
  options.fresh_connection = true;
  auto calling = target.pool.lock()->call(member.server, own_request("OPTIONS", "*", "eddy probe"),
                                          std::move(options));
  const auto response = co_await calling;
  if (target.pool.expired()) co_return;

  using enum net::call_failure::stage;
  if (!response && response.error().cause.kind == fault::timeout) {
    // This includes a TLS handshake, which a server that is only busy also leaves unanswered.
    member.mark_unresponsive(target.here);
  } else if (response || response.error().when == sent) {
    // Any status will do, and so will a closed connection: a hung server gives neither.
    member.probing = false;
    co_return member.mark_responsive(target.here);
  } else if (response.error().when == connecting) {
    mark_unreachable(target, response.error().cause.summary);
  }
  target.here.loop.after(reconnect_interval, [target] { send_probe(target); });
}

detached upstream_set::check(probe target, health_check settings, unsigned failures) {
  if (target.pool.expired()) co_return;
  const auto request = own_request("GET", settings.path, "eddy health check");
  for (;;) {
    net::call_options options{[due = from_now(settings.timeout)] { return due; }};
    auto calling = target.pool.lock()->call(target.member.server, request, std::move(options));
    const auto response = co_await calling;
    if (target.pool.expired()) co_return;
    if (!response && response.error().when == net::call_failure::stage::stale) continue;
    if (response) target.member.mark_responsive(target.here);
    failures = response && response->status < 400 ? 0 : failures + 1;
    break;
  }
  target.member.record_health_check(failures >= settings.failures, target.here);
  target.here.loop.after(settings.interval,
                         [target, settings, failures] { check(target, settings, failures); });
}

}  // namespace eddy::http

bool eddy::config::codec<eddy::net::origin>::read(const node& source, net::origin& out,
                                                  context& ctx) {
  const auto parsed = net::parse_url(source.text);
  if (!parsed || parsed->target != "/" || parsed->userinfo) {
    return ctx.mismatch(source, "a scheme, host and port", "write http://10.0.0.1:8080");
  }
  out = parsed->server;
  return true;
}
