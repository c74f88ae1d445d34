#include "core/plugin/registry.hpp"
#include "plugins/lib/kafka/franz_fields.hpp"

namespace eddy::outputs {
namespace {

struct redpanda_output final : kafka::franz_output {
  redpanda_output() {
    client_id = "redpanda-connect";
    max_msg_bytes = std::size_t{1} << 20U;
  }

  static void describe(plugin::spec<redpanda_output>& spec) {
    spec.name("redpanda")
        .summary(
            "The [`kafka` output](#kafka-output), with [other names and "
            "defaults](scaling.md#kafka_franz-and-redpanda).");
    spec.include<kafka::franz_output>();
    spec.unsupported({"request_timeout_overhead", "conn_idle_timeout", "tcp",
                      "broker_write_max_bytes", "allow_auto_topic_creation"});
  }
};

}  // namespace

void add_redpanda(plugin::registry& registry) { registry.add<redpanda_output>(); }

}  // namespace eddy::outputs
