#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/config/spec.hpp"
#include "plugins/lib/http_client/upstream.hpp"

namespace eddy::net {
class http_pool;
struct call_failure;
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

/// Balances one component's calls over its upstreams, and probes those that may be down. All shards
/// share it.
///
/// The set is empty if the component has no `upstreams` and its URL's host is interpolated.
class upstream_set : public std::enable_shared_from_this<upstream_set> {
 public:
  upstream_set(std::span<const net::origin> servers, const plugin::host& here);

  std::size_t size() const { return members_.size(); }

  /// Whether any server is up. Returns true for an empty set.
  bool any_up() const;

  /// How long all the servers have been unreachable. Returns zero if any is reachable.
  duration outage_duration() const;

  /// Returns the best server that is not in `tried`, or null if none is left. Servers that are up
  /// come first, then those that are not avoided, then those with the fewest calls in flight. An
  /// unhealthy server is still returned as a last resort.
  upstream* pick(std::span<upstream* const> tried);

  /// Records a call that got no response. If the server may be down, this probes it through `pool`
  /// until it recovers or the pool is destroyed.
  void record_failure(upstream& member, const net::call_failure& failure,
                      const std::shared_ptr<net::http_pool>& pool, const plugin::host& here);

  /// Watches for servers that stop responding, and runs the health checks if there are any. Both
  /// use `pool`, and end when it is destroyed.
  void start_monitoring(const std::optional<health_check>& checks,
                        const std::shared_ptr<net::http_pool>& pool, const plugin::host& here);

 private:
  /// What a health check or a probe needs. `here` is valid only while the pool is alive.
  struct probe {
    std::shared_ptr<upstream_set> owner;
    upstream& member;
    std::weak_ptr<net::http_pool> pool;
    plugin::host here;
  };

  static void mark_unreachable(const probe& target, const std::string& why);
  static void schedule_reconnect(const probe& target, instant outage_start);
  static detached reconnect(probe target, instant outage_start);
  /// Probes a server that has calls in flight and responds to none of them.
  static void watch(const probe& target, instant probe_at, instant not_before);
  static void start_probe(const probe& target);
  /// Sends `OPTIONS *` until the server responds to that or to anything else.
  static detached send_probe(probe target);
  static detached check(probe target, health_check settings, unsigned failures);

  std::deque<upstream> members_;
  /// Where `pick` starts to look: after the server that it returned last.
  std::atomic<std::size_t> next_ = 0;
};

}  // namespace eddy::http

template <>
struct eddy::config::codec<eddy::net::origin> {
  static value_type type() { return codec<std::string>::type(); }
  static bool read(const node& source, net::origin& out, context& ctx);
};
