#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "core/base/throttle.hpp"
#include "core/telemetry/metrics.hpp"

namespace eddy::actors {

struct shard_listener;

/// Counts and logs the connections that one shard closes for one reason, to make room.
class shed_meter {
 public:
  shed_meter() = default;
  shed_meter(metrics::registry& meters, const char* reason, const char* explanation);

  void record(const std::string& remote_ip);

 private:
  metrics::meter count_;
  const char* explanation_ = "";
  throttle warnings_{std::chrono::seconds{10}};
};

/// Drains the `count` connections of one shard that have been idle longest. Call it on that shard.
void shed_idle_connections(std::span<const std::shared_ptr<shard_listener>> listeners,
                           std::size_t count);

}  // namespace eddy::actors
