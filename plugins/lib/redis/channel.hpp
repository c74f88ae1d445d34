#pragma once

#include <atomic>
#include <memory>
#include <utility>
#include <vector>

#include "plugins/lib/health/service_health.hpp"
#include "plugins/lib/redis/dialer.hpp"

namespace eddy::redis {

/// What the shards of one component share.
struct service {
  explicit service(target where) : to{std::move(where)} {}

  /// Fails while Redis is down, except for one caller at a time, who must report how it fared.
  result<void> may_connect();
  void report_failure(const error& cause);

  target to;
  service_health health{{"Redis", "redis"}};
  std::atomic<instant> next_probe{};
  /// Set when the component is gone, so that the shards close their connections.
  std::atomic<bool> retired = false;
};

/// One shard's way to a service. It connects when there is a command to send, and once a
/// second while Redis is down, so that an idle component notices its return.
///
/// Its loop owns it, because a socket must be closed on its own shard, and a resource may be
/// destroyed on any thread.
class channel : public std::enable_shared_from_this<channel> {
 public:
  /// Call it on the thread of `loop`.
  static std::shared_ptr<channel> of(const std::shared_ptr<service>& shared, scheduler& loop);
  channel(std::shared_ptr<service> shared, scheduler& loop);

  future<reply> send(const command& request);

 private:
  static void keep(std::shared_ptr<channel> self, scheduler& loop);
  static detached connect(std::shared_ptr<channel> self);

  std::shared_ptr<service> service_;
  dialer dialer_;
  std::shared_ptr<connection> connection_;
  /// The commands that wait for the connection that is being opened.
  std::vector<std::pair<command, promise<reply>>> waiting_;
};

}  // namespace eddy::redis
