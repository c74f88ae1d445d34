#pragma once

#include <string_view>

#include "core/telemetry/log.hpp"

/// Logging for a process that has several pipelines.
namespace eddy::log {

/// Receives the log lines of every pipeline.
class pipeline_listener {
 public:
  /// Called on any thread. Must not block.
  virtual void on_log_line(std::string_view pipeline, level severity, std::string_view text,
                           const named_values& fields) = 0;

 protected:
  ~pipeline_listener() = default;
};

/// Sets the listener, or clears it with null. While one is set, it receives each line from
/// `write_for`, and those lines gain a `pipeline` field.
void listen_to_pipelines(pipeline_listener* listener);

/// Like `write`, for a line about one pipeline.
void write_for(std::string_view pipeline, level severity, std::string_view text,
               named_values fields = {});

}  // namespace eddy::log
