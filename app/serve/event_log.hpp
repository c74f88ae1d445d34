#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <string>

#include "app/serve/pipeline_store.hpp"
#include "core/telemetry/pipeline_log.hpp"

namespace eddy::app {

/// Each pipeline's own log: its warnings and errors, and what commands did to it.
///
/// Lines gather in memory and are stored together, so that a flood costs little and delays nobody.
class event_log final : log::pipeline_listener {
 public:
  event_log(pipeline_store& store, scheduler& loop);
  event_log(const event_log&) = delete;
  event_log& operator=(const event_log&) = delete;
  ~event_log();

  /// Also goes to standard error, without `private_fields`.
  void note(const std::string& pipeline, std::string_view event, const named_values& fields = {},
            const named_values& private_fields = {});

  /// Queues what has gathered for the store's thread, ahead of whatever is asked of that next.
  void flush();

 private:
  void hear(std::string_view pipeline, log::level severity, std::string_view text,
            const named_values& fields) override;
  void keep(log_entry entry);
  void store_gathered();

  pipeline_store& store_;
  scheduler& loop_;
  std::mutex mutex_;
  std::map<std::string, std::deque<log_entry>> gathered_;
};

}  // namespace eddy::app
