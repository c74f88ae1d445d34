#include "plugins/lib/http_client/upstream_set.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/shared_by_name.hpp"
#include "core/http/grpc.hpp"
#include "core/message/body_stream.hpp"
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
/// Most of these lookups are answered by the pool's cache.
constexpr auto lookup_interval = 1s;

std::shared_ptr<net::upstream_request> own_request(std::string method, std::string target,
                                                   std::string_view user_agent) {
  auto request = std::make_shared<net::upstream_request>();
  request->method = std::move(method);
  request->target = std::move(target);
  request->headers.add_trusted("User-Agent", user_agent);
  request->body = std::make_shared<const payload>();
  return request;
}

std::shared_ptr<const net::upstream_request> health_request(const health_check& settings) {
  constexpr auto agent = "eddy health check";
  if (!settings.grpc_service) return own_request("GET", settings.path, agent);
  auto request = own_request("POST", "/grpc.health.v1.Health/Check", agent);
  request->headers.add_trusted("Content-Type", grpc::content_type);
  // A protobuf message whose field 1 is the name.
  const auto& name = *settings.grpc_service;
  const auto asked = std::string{'\x0a', static_cast<char>(name.size())} + name;
  request->body =
      std::make_shared<const payload>(grpc::frame(asked), std::string{grpc::content_type});
  return request;
}

/// Reads the response of gRPC's health service.
future<bool> is_serving(http_response response, const plugin::host& here, instant deadline) {
  auto reading = collect_answer(response.body, pipeline_policy::defaults(), here.loop, deadline);
  const auto body = co_await reading;
  // Field 1 has the value 1, which is SERVING.
  co_return body&& grpc::effective_status(response.status, response.headers, **body) == 200 &&
      (*body)->bytes == grpc::frame("\x08\x01");
}

}  // namespace

void health_check::describe(config::spec<health_check>& spec) {
  spec.field("path", &health_check::path, "The path to GET. A 2xx or 3xx passes the check.");
  spec.field("grpc_service", &health_check::grpc_service,
             "Asks gRPC's health service about this service, in place of `path`. `\"\"` asks about "
             "the whole server. Only SERVING passes the check.");
  spec.require("grpc_service", "must be shorter than 128 bytes",
               [](const health_check& c) { return c.grpc_service.value_or("").size() < 128; });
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

upstream_set::upstream_set(std::vector<server_entry> servers, const plugin::host& here,
                           const ejection_policy& ejection)
    : owner_{here.self}, listed_{std::move(servers)}, ejection_{ejection} {
  std::vector<std::shared_ptr<upstream>> all;
  for (const auto& one : listed_) {
    all.push_back(std::make_shared<upstream>(one, ejection_, here));
    all.back()->balanced = listed_.size() > 1;
    by_entry_.push_back({all.back()});
  }
  current_ = std::make_shared<balancer>(std::move(all));
}

std::shared_ptr<const balancer> upstream_set::current() const {
  const std::lock_guard lock{mutex_};
  return current_;
}

void upstream_set::record_failure(upstream& member, const net::call_failure& failure,
                                  const std::shared_ptr<net::http_pool>& pool,
                                  const plugin::host& here) {
  using enum net::call_failure::stage;
  // A stale connection or a failure on our side is not the server's fault.
  if (failure.when == stale || failure.when == own_side) return;
  const probe target{shared_from_this(), member.shared_from_this(), pool, as_owner(here)};
  if (failure.when == connecting) return mark_unreachable(target, failure.cause.summary);
  const bool timed_out = failure.cause.kind == fault::timeout;
  member.record_no_response(timed_out, clock::now(), target.here);
  if (timed_out) start_probe(target);
}

void upstream_set::mark_unreachable(const probe& target, const std::string& why) {
  const auto now = clock::now();
  if (target.member->record_unreachable(why, now, target.here)) schedule_reconnect(target, now);
}

// Between tries, a probe waits as a timer. A sleeping coroutine would leak if the loop stopped.

void upstream_set::schedule_reconnect(const probe& target, instant outage_start) {
  target.here.loop.after(reconnect_interval,
                         [target, outage_start] { reconnect(target, outage_start); });
}

detached upstream_set::reconnect(probe target, instant outage_start) {
  if (target.ended() || target.member->unreachable_since() != outage_start) co_return;
  auto connecting = target.pool.lock()->warm(target.member->server, from_now(5s));
  const auto connected = co_await connecting;
  if (target.ended()) co_return;
  if (connected) co_return target.member->mark_reachable(target.here);
  schedule_reconnect(target, outage_start);
}

void upstream_set::start_monitoring(const health_check* checks, bool expands_names,
                                    const std::shared_ptr<net::http_pool>& pool,
                                    const plugin::host& here) {
  if (checks != nullptr) checks_ = *checks;
  const probe like{shared_from_this(), nullptr, pool, as_owner(here)};
  publish(like);
  for (std::size_t i = 0; expands_names && i < listed_.size(); ++i) {
    const auto& host = listed_[i].url.address.host;
    // The addresses of localhost lead to one server, which often listens on only one of them.
    if (host != "localhost" && !net::canonical_ip(host)) follow_name(like, i);
  }
}

void upstream_set::publish(const probe& like) {
  std::vector<std::shared_ptr<upstream>> all;
  for (const auto& members : by_entry_) all.insert(all.end(), members.begin(), members.end());
  const auto before = std::exchange(monitored_, {all.begin(), all.end()});
  for (const auto& one : before) one->retired = !monitored_.contains(one);
  for (const auto& one : all) {
    if (all.size() > 1) one->balanced = true;
    if (checks_ && !before.contains(one))
      start_checks({like.owner, one, like.pool, like.here}, *checks_);
  }
  const std::lock_guard lock{mutex_};
  current_ = std::make_shared<balancer>(std::move(all));
  ++version_;
}

detached upstream_set::follow_name(probe like, std::size_t entry) {
  if (like.ended()) co_return;
  auto resolving = like.pool.lock()->resolve(like.owner->listed_[entry].url.address, from_now(5s));
  const auto found = co_await resolving;
  if (like.ended()) co_return;
  // The last addresses stay in use while the name server fails.
  if (found && !found->empty())
    like.owner->set_addresses(entry, *found, like.pool.lock(), like.here);
  like.here.loop.after(lookup_interval, [like, entry] { follow_name(like, entry); });
}

void upstream_set::set_addresses(std::size_t entry, std::span<const net::socket_address> all,
                                 const std::shared_ptr<net::http_pool>& pool,
                                 const plugin::host& here) {
  const probe like{shared_from_this(), nullptr, pool, as_owner(here)};
  // A server that has both an IPv4 and an IPv6 address must count once.
  std::set<std::string> peers;
  for (const auto& one : all) {
    if (one.storage.ss_family == all.front().storage.ss_family) peers.insert(one.text());
  }
  auto& members = by_entry_[entry];
  const auto gone =
      std::erase_if(members, [&](auto& one) { return peers.erase(one->server.peer) == 0; });
  for (const auto& peer : peers) {
    auto pinned = listed_[entry];
    pinned.url.peer = peer;
    members.push_back(std::make_shared<upstream>(std::move(pinned), ejection_, like.here));
  }
  if (gone != 0 || !peers.empty()) publish(like);
}

void upstream_set::start_watching(upstream& member, const std::shared_ptr<net::http_pool>& pool,
                                  const plugin::host& here) {
  if (member.watched || member.watched.exchange(true)) return;
  watch({shared_from_this(), member.shared_from_this(), pool, as_owner(here)}, never, instant{});
}

void upstream_set::watch(const probe& target, instant probe_at, instant not_before) {
  auto& member = *target.member;
  if (target.ended()) {
    member.watched = false;
    return;
  }
  const auto now = clock::now();
  // This shows the end of an ejection, so the watch lasts until then.
  member.update_gauge();
  if (member.probing || member.watch_for_response()) {
    probe_at = never;
  } else if (member.unanswered == 0 && probe_at == never && now >= not_before &&
             !member.ejected(now)) {
    member.watched = false;
    // A call on another shard may have started just now, and found the server watched.
    if (member.unanswered == 0 || member.watched.exchange(true)) return;
  } else if (now >= probe_at) {
    start_probe(target);
    probe_at = never;
    not_before = now + quiet_probe_gap;
  } else if (member.unanswered != 0) {
    probe_at = std::min(probe_at, std::max<instant>(now + max_quiet, not_before));
  }
  target.here.loop.after(watch_interval,
                         [target, probe_at, not_before] { watch(target, probe_at, not_before); });
}

void upstream_set::start_probe(const probe& target) {
  if (!target.member->probing.exchange(true)) send_probe(target);
}

detached upstream_set::send_probe(probe target) {
  if (target.ended()) co_return;
  auto& member = *target.member;
  if (!member.quiet()) {
    member.probing = false;
    co_return member.mark_responsive(target.here);
  }
  net::call_options options{[due = from_now(probe_timeout)] { return due; }};
  options.fresh_connection = true;
  auto calling = target.pool.lock()->call(member.server, own_request("OPTIONS", "*", "eddy probe"),
                                          std::move(options));
  const auto response = co_await calling;
  if (target.ended()) co_return;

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

void upstream_set::start_checks(const probe& target, const health_check& settings) {
  auto verdict = shared_by_name<check_verdict>(fmt::format("{} {} {} {}", target.here.pipeline.name,
                                                           target.member->name, settings.path,
                                                           settings.grpc_service.value_or("")));
  const bool failing = verdict->failing;
  target.member->record_health_check(failing, target.here);
  check(target, settings, std::move(verdict), failing ? settings.failures : 0);
}

detached upstream_set::check(probe target, health_check settings,
                             std::shared_ptr<check_verdict> verdict, unsigned failures) {
  if (target.ended()) co_return;
  const auto request = health_request(settings);
  for (;;) {
    net::call_options options{[due = from_now(settings.timeout)] { return due; }};
    auto calling = target.pool.lock()->call(target.member->server, request, std::move(options));
    const auto response = co_await calling;
    if (target.ended()) co_return;
    if (!response && response.error().when == net::call_failure::stage::stale) continue;
    if (response) target.member->mark_responsive(target.here);
    bool passes = response && response->status < 400;
    if (passes && settings.grpc_service) {
      auto reading = is_serving(*response, target.here, from_now(settings.timeout));
      passes = co_await reading;
      if (target.ended()) co_return;
    }
    failures = passes ? 0 : failures + 1;
    break;
  }
  const bool failing = failures >= settings.failures;
  verdict->failing = failing;
  target.member->record_health_check(failing, target.here);
  target.here.loop.after(settings.interval, [=] { check(target, settings, verdict, failures); });
}

}  // namespace eddy::http
