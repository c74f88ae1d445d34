#pragma once

#include <string_view>

#include "core/telemetry/log.hpp"

/// Logging for a process that has several pipelines.
namespace eddy::log {

class pipeline_listener {
 public:
  /// Called on any thread, and must not wait.
  virtual void hear(std::string_view pipeline, level severity, std::string_view text,
                    const named_values& fields) = 0;

 protected:
  ~pipeline_listener() = default;
};

/// While there is a listener, it hears each pipeline's lines, and these name their pipeline.
void listen_to_pipelines(pipeline_listener* listener);

/// As `write`, for a line about one pipeline.
void write_for(std::string_view pipeline, level severity, std::string_view text,
               named_values fields = {});

}  // namespace eddy::log
