#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <string>

#include "app/serve/pipeline_store.hpp"
#include "core/telemetry/pipeline_log.hpp"

namespace eddy::app {

/// Keeps the log that `eddy pipeline logs` shows: a pipeline's warnings, errors and admin commands.
///
/// Lines are buffered in memory and stored in batches, so a flood of them is cheap and blocks no
/// shard.
class event_log final : log::pipeline_listener {
 public:
  event_log(pipeline_store& store, scheduler& loop);
  event_log(const event_log&) = delete;
  event_log& operator=(const event_log&) = delete;
  ~event_log();

  /// Records an admin command's event. It also goes to the process log, without `private_fields`.
  void record(const std::string& pipeline, std::string_view event, const named_values& fields = {},
              const named_values& private_fields = {});

  /// Posts the buffered lines to the store's thread, so that any later query sees them.
  void flush();

 private:
  void on_log_line(std::string_view pipeline, log::level severity, std::string_view text,
                   const named_values& fields) override;
  void enqueue(log_entry entry);
  void store_pending();

  pipeline_store& store_;
  scheduler& loop_;
  std::mutex mutex_;
  std::map<std::string, std::deque<log_entry>> pending_;
};

}  // namespace eddy::app
