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

/// What the service endpoints tell of the process. They read it from any shard.
class status {
 public:
  status();

  /// `ready` says whether requests can succeed now. `extend` may add to the process's own series.
  service_endpoints endpoints(std::function<bool()> ready,
                              std::function<std::string(std::string own)> extend = {});

  const std::shared_ptr<metrics::registry>& meters() const { return meters_; }

  void note_draining() { draining_ = true; }
  void note_deployed();
  /// Anyone may read `summary`, so it must not quote the config.
  void note_reload_failed(std::string summary);

 private:
  http_response version();

  std::shared_ptr<metrics::registry> meters_ = std::make_shared<metrics::registry>();
  metrics::meter generation_meter_;
  metrics::meter failed_reloads_;
  std::atomic<bool> draining_ = false;
  std::mutex mutex_;
  unsigned generation_ = 0;
  std::string reload_error_;
};

}  // namespace eddy::app
