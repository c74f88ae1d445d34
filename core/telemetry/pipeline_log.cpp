#include "core/telemetry/pipeline_log.hpp"

#include <atomic>

namespace eddy::log {
namespace {

std::atomic<pipeline_listener*>& listener_of_pipelines() {
  static std::atomic<pipeline_listener*> listener = nullptr;
  return listener;
}

}  // namespace

void listen_to_pipelines(pipeline_listener* listener) { listener_of_pipelines() = listener; }

void write_for(std::string_view pipeline, level severity, std::string_view text,
               named_values fields) {
  if (auto* listener = listener_of_pipelines().load(); listener != nullptr && !pipeline.empty()) {
    listener->on_log_line(pipeline, severity, text, fields);
    for (auto& [key, content] : fields) {
      if (key == "pipeline") key = "fields.pipeline";
    }
    fields.emplace_back("pipeline", pipeline);
  }
  write(severity, text, fields);
}

}  // namespace eddy::log
