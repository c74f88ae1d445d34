#include "core/plugin/registry.hpp"
#include "plugins/lib/kafka/record_output.hpp"

namespace eddy::outputs {
namespace {

struct kafka_output final : kafka::record_output {
  static void describe(plugin::spec<kafka_output>& spec) {
    using self = kafka_output;
    spec.name("kafka").summary(
        "Writes a record for each message, and acknowledges it when all in-sync replicas have it. "
        "Metadata becomes headers, except for credentials, query values and cookies. The header "
        "`eddy_request_id` is added. [Tombstones, nulls and repeats](metadata.md#kafka-records) "
        "are kept.");
    spec.include<kafka::connection_fields>();
    spec.include<kafka::record_output>();
    spec.include<kafka::producer_fields>();
    spec.field("static_headers", &self::static_headers, "Headers for every record.");
    spec.field("metadata", &self::exclusions, "The metadata keys to leave out of the headers.");
  }
};

}  // namespace

void add_kafka(plugin::registry& registry) { registry.add<kafka_output>(); }

}  // namespace eddy::outputs
