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

struct health_check {
  std::string path = "/";
  duration interval = std::chrono::seconds{5};
  duration timeout = std::chrono::seconds{2};
  unsigned failures = 2;

  static void describe(config::spec<health_check>& spec);
};

/// One server, and what all shards have learnt about it.
struct upstream {
  explicit upstream(net::origin address) : server{std::move(address)} {}

  net::origin server;
  usage_counter in_flight;
  /// From a failed connect until a successful one, and `never` otherwise.
  std::atomic<instant> unreachable_since = never;
  std::atomic<bool> fails_health_check = false;
  std::atomic<unsigned> consecutive_failures = 0;
  std::atomic<instant> ejected_until = instant{};

  bool up() const { return unreachable_since.load() == never && !fails_health_check; }
};

/// The servers behind one component. Shared by all shards, and used without a lock.
class upstream_set : public std::enable_shared_from_this<upstream_set> {
 public:
  explicit upstream_set(std::span<const net::origin> servers);

  std::size_t size() const { return members_.size(); }

  /// Whether a call could succeed now. It is true of an empty set, about which nothing is known.
  bool any_up() const;

  /// How long all the servers have been refusing connections.
  duration outage_duration() const;

  /// The least busy of the best that were not `tried`. A sick server is still better than none.
  upstream* pick(std::span<upstream* const> tried);

  void record_result(upstream& member, bool healthy, const plugin::host& here) const;

  /// Takes it out of use, and tries to connect through `pool` until that works or the pool is gone.
  void mark_unreachable(upstream& member, const std::string& why,
                        const std::shared_ptr<net::http_pool>& pool, const plugin::host& here);

  /// Checks each server through `pool`, for as long as that lives.
  void start_health_checks(const health_check& settings,
                           const std::shared_ptr<net::http_pool>& pool, const plugin::host& here);

 private:
  /// How one server is asked about its health. `here` is valid for as long as the pool lives.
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
