#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/async/future.hpp"
#include "core/async/scheduler.hpp"
#include "net/socket/dns_resolver.hpp"

namespace eddy::net {

/// The DNS cache of one connection pool.
class name_cache {
 public:
  using addresses = lookup_result;

  name_cache(scheduler& loop, resolver resolve_name, duration lifetime = std::chrono::seconds{10})
      : loop_{&loop}, resolver_{std::move(resolve_name)}, lifetime_{lifetime} {}

  future<addresses> resolve(host_port name, instant deadline);

  /// Whether the last lookup found that the name does not exist. Starts a new lookup if that result
  /// is stale.
  bool is_gone(const host_port& name);

 private:
  struct entry;

  void refresh_if_stale(const std::shared_ptr<entry>& cached, const host_port& name) const;

  scheduler* loop_;
  resolver resolver_;
  duration lifetime_;
  std::unordered_map<std::string, std::shared_ptr<entry>> names_;
};

}  // namespace eddy::net
