#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/config/spec.hpp"
#include "plugins/lib/http_client/balancer.hpp"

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
  std::optional<std::string> grpc_service;

  static void describe(config::spec<health_check>& spec);
};

/// Keeps the list of a group's servers, and probes those that may be down. All shards share it.
///
/// The list is empty if the client has no `upstreams` and its URL's host is interpolated.
class upstream_set : public std::enable_shared_from_this<upstream_set> {
 public:
  upstream_set(std::vector<server_entry> servers, const plugin::host& here,
               const ejection_policy& ejection = {});

  /// The servers as they are now. It takes a lock, so keep the result while `version` is the same.
  std::shared_ptr<const balancer> current() const;
  unsigned version() const { return version_; }

  /// Returns `here` under the name of the set's owner.
  plugin::host as_owner(const plugin::host& here) const {
    return {here.loop, here.pipeline, owner_};
  }

  /// Records a call that got no response. If the server may be down, this probes it through `pool`
  /// until it recovers or the pool is destroyed.
  void record_failure(upstream& member, const net::call_failure& failure,
                      const std::shared_ptr<net::http_pool>& pool, const plugin::host& here);

  /// Watches `member` while it has unanswered calls, and probes it through `pool` if it responds
  /// to none of them. Call it after counting a call in `unanswered`.
  void start_watching(upstream& member, const std::shared_ptr<net::http_pool>& pool,
                      const plugin::host& here);

  /// Runs the health checks if there are any. They use `pool`, and end when it is destroyed. With
  /// `expands_names`, each address of a server's name becomes a server.
  void start_monitoring(const health_check* checks, bool expands_names,
                        const std::shared_ptr<net::http_pool>& pool, const plugin::host& here);

  /// Makes these the addresses of the listed server at index `entry`. Those that it had before keep
  /// their health. Call it on the monitoring shard.
  void set_addresses(std::size_t entry, std::span<const net::socket_address> all,
                     const std::shared_ptr<net::http_pool>& pool, const plugin::host& here);

 private:
  /// What a health check or a probe needs. `here` is valid only while the pool is alive.
  struct probe {
    std::shared_ptr<upstream_set> owner;
    std::shared_ptr<upstream> member;
    std::weak_ptr<net::http_pool> pool;
    plugin::host here;

    bool ended() const { return pool.expired() || (member && member->retired); }
  };

  /// Makes `by_entry_` the current list, and starts to monitor its new members.
  void publish(const probe& like);
  /// Looks up the name of a listed server, again and again.
  static detached follow_name(probe like, std::size_t entry);

  static void mark_unreachable(const probe& target, const std::string& why);
  static void schedule_reconnect(const probe& target, instant outage_start);
  static detached reconnect(probe target, instant outage_start);
  static void watch(const probe& target, instant probe_at, instant not_before);
  static void start_probe(const probe& target);
  /// Sends `OPTIONS *` until the server responds to that or to anything else.
  static detached send_probe(probe target);
  /// Whether a server fails one check. The configs before and after a reload share it.
  struct check_verdict {
    std::atomic<bool> failing = false;
  };
  static void start_checks(const probe& target, const health_check& settings);
  static detached check(probe target, health_check settings, std::shared_ptr<check_verdict> verdict,
                        unsigned failures);

  const plugin::identity owner_;
  const std::vector<server_entry> listed_;
  const ejection_policy ejection_;
  std::optional<health_check> checks_;
  /// The members that stand for each listed server. Only the monitoring shard uses these two.
  std::vector<std::vector<std::shared_ptr<upstream>>> by_entry_;
  std::set<std::shared_ptr<upstream>> monitored_;

  mutable std::mutex mutex_;
  std::shared_ptr<const balancer> current_;
  std::atomic<unsigned> version_ = 0;
};

}  // namespace eddy::http
