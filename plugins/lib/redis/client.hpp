#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "core/plugin/host.hpp"
#include "core/runtime/delivery_policy.hpp"
#include "plugins/lib/redis/protocol.hpp"
#include "plugins/lib/redis/settings.hpp"

namespace eddy::redis {

struct service;

/// When to send a command again after a temporary failure.
struct retry_rules {
  retry_timer timer;
  std::uint32_t max_retries = std::numeric_limits<std::uint32_t>::max();
  /// Whether it does no harm to run twice. If not, it is sent again only if it surely did not run.
  bool idempotent = false;
};

/// One component's access to Redis, with a pipelined connection on each shard that uses it. Safe
/// from any thread.
class client {
 public:
  /// Throws std::runtime_error if the TLS settings are unusable.
  client(const client_settings& settings, const plugin::identity& owner,
         const plugin::pipeline_context& pipeline);
  client(const client&) = delete;
  client& operator=(const client&) = delete;
  ~client();

  /// As the constructor, but returns the error.
  static result<std::shared_ptr<client>> open(const client_settings& settings,
                                              const plugin::identity& owner,
                                              const plugin::pipeline_context& pipeline);

  /// Commands that are sent from one shard run in order. While Redis is down, they fail at once.
  future<reply> send(const command& request, scheduler& loop) const;

  /// Sends all the commands together, and returns their replies in order.
  future<std::vector<reply>> send_all(std::span<const command> requests, retry_rules rules,
                                      const exchange& origin, scheduler& loop) const;

  /// Blocks until the reply arrives. For a thread that is not a shard.
  reply send_and_wait(const command& request) const;

  bool is_down() const;

 private:
  class background_loop;

  std::shared_ptr<service> service_;
  mutable std::once_flag background_started_;
  mutable std::unique_ptr<background_loop> background_;
};

}  // namespace eddy::redis
