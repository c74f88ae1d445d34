#pragma once

#include <atomic>

#include "core/base/time.hpp"
#include "plugins/lib/health/service_health.hpp"

namespace eddy::database {

/// Whether a component's database can be reached, and when it last replied. Safe from any thread.
class health : public service_health {
 public:
  health() : service_health{{"the database", "database"}} {}

  bool has_connected() const { return last_reply_.load() != instant{}; }
  duration since_last_reply() const { return clock::now() - last_reply_.load(); }

  /// Whether statements have been waiting for a while, and none has ended. An idle database is
  /// pinged more often than this.
  bool unresponsive() const { return has_connected() && since_last_reply() > max_silence; }

  void report_reply() {
    last_reply_ = clock::now();
    report_up();
  }

 private:
  static constexpr duration max_silence = std::chrono::seconds{5};

  std::atomic<instant> last_reply_{};
};

}  // namespace eddy::database
