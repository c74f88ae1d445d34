#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "plugins/lib/redis/dialer.hpp"

namespace eddy::redis {

/// A circuit breaker for one component's Redis, which all shards share. It logs each change.
class health {
 public:
  explicit health(std::string component) : component_{std::move(component)} {}

  bool is_down() const { return down_.load(std::memory_order_relaxed); }
  /// Fails while Redis is down, except for one caller at a time, who must report how it fared.
  result<void> may_connect();
  void report_success();
  void report_failure(const error& cause);

 private:
  std::string component_;
  std::atomic<bool> down_ = false;
  std::mutex mutex_;
  std::string cause_;
  instant next_probe_;
};

/// What the shards of one component share.
struct service {
  service(target where, std::string component)
      : to{std::move(where)}, state{std::move(component)} {}

  target to;
  health state;
  /// Set when the component is gone, so that the shards close their connections.
  std::atomic<bool> retired = false;
};

/// One shard's way to a service. It connects when there is a command to send.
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
