#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/usage_counter.hpp"
#include "core/config/spec.hpp"
#include "core/plugin/host.hpp"
#include "net/http/url.hpp"

namespace eddy::net {
class http_pool;
}  // namespace eddy::net

namespace eddy::http {

/// The `health_check` field: active health checks of each upstream.
struct health_check {
  std::string path = "/";
  duration interval = std::chrono::seconds{5};
  duration timeout = std::chrono::seconds{2};
  unsigned failures = 2;

  static void describe(config::spec<health_check>& spec);
};

/// One upstream server, with the load and health that all shards have observed.
struct upstream {
  explicit upstream(net::origin address) : server{std::move(address)} {}

  net::origin server;
  usage_counter in_flight;
  /// When connecting first failed. It is `never` while the server is reachable.
  std::atomic<instant> unreachable_since = never;
  std::atomic<bool> fails_health_check = false;
  std::atomic<unsigned> consecutive_failures = 0;
  /// Until this time, `pick` prefers any server that is up and not ejected.
  std::atomic<instant> ejected_until = instant{};

  bool up() const { return unreachable_since.load() == never && !fails_health_check; }
};

/// Balances one component's calls over its upstreams, and tracks their health. All shards share it
/// without a lock.
///
/// The set is empty if the component has no `upstreams` and its URL's host is interpolated.
class upstream_set : public std::enable_shared_from_this<upstream_set> {
 public:
  explicit upstream_set(std::span<const net::origin> servers);

  std::size_t size() const { return members_.size(); }

  /// Whether any server is reachable and passes its health check. Returns true for an empty set.
  bool any_up() const;

  /// How long all the servers have been unreachable. Returns zero if any is reachable.
  duration outage_duration() const;

  /// Returns the best server that is not in `tried`, or null if none is left. Servers that are up
  /// come first, then those that are not ejected, then those with the fewest calls in flight. An
  /// unhealthy server is still returned as a last resort.
  upstream* pick(std::span<upstream* const> tried);

  /// Records the result of a request that reached `member`, and marks it reachable. Five
  /// consecutive failures eject the server for ten seconds.
  void record_result(upstream& member, bool healthy, const plugin::host& here) const;

  /// Marks `member` as down, and keeps reconnecting through `pool` until that succeeds or the pool
  /// is destroyed.
  void mark_unreachable(upstream& member, const std::string& why,
                        const std::shared_ptr<net::http_pool>& pool, const plugin::host& here);

  /// Checks each server at intervals through `pool`, until the pool is destroyed.
  void start_health_checks(const health_check& settings,
                           const std::shared_ptr<net::http_pool>& pool, const plugin::host& here);

 private:
  /// What a health check or a reconnect needs. `here` is valid only while the pool is alive.
  struct probe {
    std::shared_ptr<upstream_set> owner;
    upstream& member;
    std::weak_ptr<net::http_pool> pool;
    plugin::host here;
  };

  static void schedule_reconnect(const probe& target, instant outage_start);
  static detached reconnect(probe target, instant outage_start);
  static detached check(probe target, health_check settings, unsigned failures);

  std::deque<upstream> members_;
  std::atomic<std::size_t> round_robin_ = 0;
};

}  // namespace eddy::http

template <>
struct eddy::config::codec<eddy::net::origin> {
  static value_type type() { return codec<std::string>::type(); }
  static bool read(const node& source, net::origin& out, context& ctx);
};
