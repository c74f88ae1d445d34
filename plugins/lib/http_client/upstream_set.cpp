#include "plugins/lib/http_client/upstream_set.hpp"

#include <algorithm>

#include "net/http/http_pool.hpp"

namespace eddy::http {
namespace {

using namespace std::chrono_literals;

constexpr unsigned failures_to_eject = 5;
constexpr auto ejection_time = 10s;
constexpr auto reconnect_interval = 200ms;

void mark_reachable(upstream& member, const plugin::host& here) {
  if (member.unreachable_since.load() == never ||
      member.unreachable_since.exchange(never) == never) {
    return;
  }
  here.log(log::level::info, "upstream is reachable again", nullptr,
           {{"upstream", member.server.text()}});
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

upstream_set::upstream_set(std::span<const net::origin> servers) {
  for (const auto& server : servers) members_.emplace_back(server);
}

bool upstream_set::any_up() const {
  return members_.empty() || std::ranges::any_of(members_, &upstream::up);
}

duration upstream_set::outage_duration() const {
  auto start = members_.empty() ? never : instant{};
  for (const auto& member : members_) start = std::max(start, member.unreachable_since.load());
  return start == never ? duration{} : clock::now() - start;
}

upstream* upstream_set::pick(std::span<upstream* const> tried) {
  if (members_.size() == 1) return tried.empty() ? &members_.front() : nullptr;
  const auto now = clock::now();
  const auto rank = [now](const upstream& member) {
    return std::tuple{!member.up(), now < member.ejected_until.load(), member.in_flight.used()};
  };
  // Rotating the starting point spreads calls over servers of equal rank.
  const auto first = round_robin_.fetch_add(1, std::memory_order_relaxed);
  upstream* best = nullptr;
  for (std::size_t i = 0; i < members_.size(); ++i) {
    auto& member = members_[(first + i) % members_.size()];
    if (std::ranges::find(tried, &member) != tried.end()) continue;
    if (best == nullptr || rank(member) < rank(*best)) best = &member;
  }
  return best;
}

void upstream_set::record_result(upstream& member, bool healthy, const plugin::host& here) const {
  mark_reachable(member, here);
  if (members_.size() == 1) return;
  if (healthy) {
    if (member.consecutive_failures != 0) member.consecutive_failures = 0;
  } else if (++member.consecutive_failures >= failures_to_eject &&
             clock::now() >= member.ejected_until.exchange(from_now(ejection_time))) {
    here.log(log::level::warn, "upstream keeps failing and is passed over for now", nullptr,
             {{"upstream", member.server.text()}});
  }
}

void upstream_set::mark_unreachable(upstream& member, const std::string& why,
                                    const std::shared_ptr<net::http_pool>& pool,
                                    const plugin::host& here) {
  auto reachable = never;
  const auto now = clock::now();
  if (!member.unreachable_since.compare_exchange_strong(reachable, now)) return;
  here.log(log::level::error, "upstream is unreachable", nullptr,
           {{"upstream", member.server.text()}, {"error", why}});
  schedule_reconnect({shared_from_this(), member, pool, here}, now);
}

// Between tries, a probe waits as a timer. A sleeping coroutine would leak if the loop stopped.

void upstream_set::schedule_reconnect(const probe& target, instant outage_start) {
  target.here.loop.after(reconnect_interval,
                         [target, outage_start] { reconnect(target, outage_start); });
}

detached upstream_set::reconnect(probe target, instant outage_start) {
  if (target.pool.expired() || target.member.unreachable_since.load() != outage_start) co_return;
  auto connecting = target.pool.lock()->warm(target.member.server, from_now(5s));
  const auto connected = co_await connecting;
  if (target.pool.expired()) co_return;
  if (connected) co_return mark_reachable(target.member, target.here);
  schedule_reconnect(target, outage_start);
}

void upstream_set::start_health_checks(const health_check& settings,
                                       const std::shared_ptr<net::http_pool>& pool,
                                       const plugin::host& here) {
  for (auto& member : members_) check({shared_from_this(), member, pool, here}, settings, 0);
}

detached upstream_set::check(probe target, health_check settings, unsigned failures) {
  if (target.pool.expired()) co_return;
  auto request = std::make_shared<net::upstream_request>();
  request->method = "GET";
  request->target = settings.path;
  request->headers.add_trusted("User-Agent", "eddy health check");
  request->body = std::make_shared<const payload>();

  for (;;) {
    net::call_options options{[due = from_now(settings.timeout)] { return due; }};
    auto calling = target.pool.lock()->call(target.member.server, request, std::move(options));
    const auto response = co_await calling;
    if (target.pool.expired()) co_return;
    if (!response && response.error().when == net::call_failure::stage::stale) continue;
    failures = response && response->status < 400 ? 0 : failures + 1;
    break;
  }
  if (const bool failed = failures >= settings.failures;
      target.member.fails_health_check.exchange(failed) != failed) {
    target.here.log(failed ? log::level::error : log::level::info,
                    failed ? "upstream fails its health check" : "upstream passes its health check",
                    nullptr, {{"upstream", target.member.server.text()}});
  }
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
