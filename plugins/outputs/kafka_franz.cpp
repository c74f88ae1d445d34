#include "core/plugin/registry.hpp"
#include "plugins/lib/kafka/franz_fields.hpp"

namespace eddy::outputs {
namespace {

struct kafka_franz_output final : kafka::franz_output {
  static void describe(plugin::spec<kafka_franz_output>& spec) {
    spec.name("kafka_franz")
        .summary(
            "The [`kafka` output](#kafka-output), with [other names and "
            "defaults](scaling.md#kafka_franz-and-redpanda).");
    spec.include<kafka::franz_output>();
    spec.unsupported({"uniform_bytes_options", "max_buffered_records"});
  }
};

}  // namespace

void add_kafka_franz(plugin::registry& registry) { registry.add<kafka_franz_output>(); }

}  // namespace eddy::outputs
