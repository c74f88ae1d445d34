#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "app/config/listeners.hpp"
#include "core/telemetry/metrics.hpp"

namespace eddy::app {

inline constexpr metrics::family buffered_bytes{"eddy_buffered_bytes", metrics::kind::gauge,
                                                "The bodies and parsed values in memory."};

/// The process state behind the ping, ready, version and metrics endpoints. Any shard may read it.
class status {
 public:
  status();

  /// Returns the endpoints' handlers. `ready` tells whether requests can succeed now. `extend`, if
  /// given, takes the process's rendered metrics and returns the text to serve.
  service_endpoints endpoints(std::function<bool()> ready,
                              std::function<std::string(std::string own)> extend = {});

  const std::shared_ptr<metrics::registry>& meters() const { return meters_; }

  void set_draining() { draining_ = true; }
  void record_deploy();
  /// The version endpoint shows `summary` to anyone, so it must not quote the config.
  void record_reload_failure(std::string summary);

 private:
  http_response version();

  std::shared_ptr<metrics::registry> meters_ = std::make_shared<metrics::registry>();
  metrics::meter generation_meter_;
  metrics::meter failed_reloads_;
  metrics::meter dropped_log_lines_;
  std::atomic<bool> draining_ = false;
  std::mutex mutex_;
  unsigned generation_ = 0;
  std::string reload_error_;
};

}  // namespace eddy::app
