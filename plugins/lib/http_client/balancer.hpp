#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "plugins/lib/http_client/upstream.hpp"

namespace eddy::http {

/// Chooses among a fixed list of servers. Safe from any shard.
class balancer {
 public:
  explicit balancer(std::vector<std::shared_ptr<upstream>> servers);

  std::size_t size() const { return members.size(); }

  /// Whether any server is up. Returns true for an empty list.
  bool any_up() const;

  /// How long all the servers have been unreachable. Returns zero if any is reachable.
  duration outage_duration() const;

  /// Returns the best server that is not in `tried`, or null if none is left. Servers that are up
  /// come first, then those that are not avoided. An unhealthy server is still the last resort.
  ///
  /// Among equals, a `key` always picks the same server. Without a key, the one with the fewest
  /// calls in flight for its weight is picked.
  upstream* pick(std::span<upstream* const> tried, std::string_view key = {}) const;

  const std::vector<std::shared_ptr<upstream>> members;

 private:
  upstream* pick_by_load(std::span<upstream* const> tried) const;
  upstream* pick_by_key(std::span<upstream* const> tried, std::string_view key) const;

  /// The order in which idle servers take turns. Each appears as often as its weight, evenly
  /// spread.
  std::vector<upstream*> turns_;
  /// Where `pick_by_load` starts to look: after the turn that it used last.
  mutable std::atomic<std::size_t> next_ = 0;
};

}  // namespace eddy::http
