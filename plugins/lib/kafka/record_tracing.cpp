#include "plugins/lib/kafka/record_tracing.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/observe/recorder.hpp"

namespace eddy::kafka {

void trace_record(record& outgoing, const exchange& origin, const plugin::identity& output,
                  const named_values& static_headers) {
  if (const auto& recorder = origin.recorder) {
    if (const auto step = recorder->step_of(&output); step != 0) {
      recorder->describe(step, {{"messaging.system", "kafka"},
                                {"messaging.operation.name", "send"},
                                {"messaging.operation.type", "send"},
                                {"messaging.destination.name", outgoing.topic}});
    }
  }
  const auto is_trace_header = [](const auto& field) {
    return equal_ignoring_case(field.first, "traceparent") ||
           equal_ignoring_case(field.first, "tracestate");
  };
  if (!origin.trace.local || std::ranges::any_of(static_headers, is_trace_header)) return;
  const auto context = observe::outgoing_context(origin, output);
  std::erase_if(outgoing.headers, is_trace_header);
  outgoing.headers.emplace_back("traceparent", std::string_view{context.traceparent()});
  if (context.state) outgoing.headers.emplace_back("tracestate", *context.state);
}

observe::attribute_list consumer_attributes(const metadata& keys, const std::string& group) {
  const auto key = [&](std::string_view name) {
    const auto* found = keys.find(name);
    return found != nullptr ? *found : value{0};
  };
  observe::attribute_list all{
      {"messaging.system", "kafka"},
      {"messaging.operation.name", "process"},
      {"messaging.operation.type", "process"},
      {"messaging.destination.name", key("kafka_topic")},
      {"messaging.destination.partition.id", std::to_string(key("kafka_partition").as_integer())},
      {"messaging.kafka.offset", key("kafka_offset")}};
  if (!group.empty()) all.emplace_back("messaging.consumer.group.name", group);
  return all;
}

}  // namespace eddy::kafka
