#include "core/plugin/registry.hpp"
#include "plugins/lib/kafka/franz_fields.hpp"

namespace eddy::inputs {
namespace {

struct redpanda_input final : kafka::franz_input, kafka::group_timing {
  redpanda_input() {
    client_id = "redpanda-connect";
    timestamp_ms_key = "kafka_timestamp_ms";
    session_timeout = std::chrono::minutes{1};
    rebalance_timeout = std::chrono::seconds{45};
  }

  static void describe(plugin::spec<redpanda_input>& spec) {
    spec.name("redpanda")
        .summary(
            "The [`kafka` input](#kafka-input), with [other names for its "
            "fields](scaling.md#kafka_franz-and-redpanda). It sets `kafka_timestamp_ms` in place "
            "of `kafka_timestamp_unix_ms`.");
    spec.include<kafka::franz_input>();
    spec.field("start_offset", &redpanda_input::start_offset, "Overrides `start_from_oldest`.")
        .options({"earliest", "latest"});
    spec.include<kafka::group_timing>();
    spec.unsupported({"regexp_topics_include", "regexp_topics_exclude", "instance_id",
                      "request_timeout_overhead", "conn_idle_timeout", "tcp", "fetch_min_bytes",
                      "partition_buffer_bytes", "topic_lag_refresh_period", "max_yield_batch_bytes",
                      "unordered_processing", "timely_nacks_maximum_wait"});
  }

  void post_parse(const plugin::parse_state& whole) {
    franz_input::post_parse(whole);
    group = static_cast<const kafka::group_timing&>(*this);
  }
};

}  // namespace

void add_redpanda(plugin::registry& registry) { registry.add<redpanda_input>(); }

}  // namespace eddy::inputs
