#include "core/plugin/registry.hpp"
#include "plugins/lib/kafka/franz_fields.hpp"

namespace eddy::inputs {
namespace {

struct kafka_franz_input final : kafka::franz_input {
  static void describe(plugin::spec<kafka_franz_input>& spec) {
    spec.name("kafka_franz")
        .summary(
            "The [`kafka` input](#kafka-input), with [other names for its "
            "fields](scaling.md#kafka_franz-and-redpanda).");
    spec.include<kafka::franz_input>();
    spec.field("auto_offset_reset", &kafka_franz_input::start_offset,
               "Overrides `start_from_oldest`.")
        .options({"earliest", "latest"});
    spec.unsupported({"group_balancers", "preferring_lag",
                      "reconnect_on_unknown_topic_or_partition", "rate_limit"});
  }
};

}  // namespace

void add_kafka_franz(plugin::registry& registry) { registry.add<kafka_franz_input>(); }

}  // namespace eddy::inputs
