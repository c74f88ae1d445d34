#include "core/plugin/registry.hpp"
#include "plugins/lib/kafka/record_input.hpp"

namespace eddy::inputs {
namespace {

struct kafka_input final : kafka::record_input {
  std::optional<duration> max_processing_period;
  std::optional<std::size_t> fetch_buffer_cap;

  static void describe(plugin::spec<kafka_input>& spec) {
    using self = kafka_input;
    spec.name("kafka").summary(
        "[Reads topics](scaling.md), each partition in order. It commits a record's offset once "
        "that record and all earlier ones are acknowledged. It sets the record's headers as "
        "metadata, and `kafka_key`, `kafka_topic`, `kafka_partition`, `kafka_offset`, `kafka_lag`, "
        "`kafka_timestamp_unix`, `kafka_timestamp_unix_ms` and `kafka_tombstone_message`. If the "
        "pipeline sets responses, it replies to records that ask for a reply.");
    spec.include<kafka::connection_fields>();
    spec.include<kafka::record_input>();
    spec.field("group", &self::group, "Timeouts for membership of the consumer group.");
    spec.field("max_processing_period", &self::max_processing_period,
               "Ignored: slow processing never removes eddy from the group.");
    spec.field("fetch_buffer_cap", &self::fetch_buffer_cap,
               "Ignored: prefetching is limited in bytes.");
    spec.require("group.rebalance_timeout", "must be at least session_timeout", [](const self& k) {
      return k.group.rebalance_timeout >= k.group.session_timeout;
    });
  }
};

}  // namespace

void add_kafka(plugin::registry& registry) { registry.add<kafka_input>(); }

}  // namespace eddy::inputs
