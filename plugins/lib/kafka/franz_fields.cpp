#include "plugins/lib/kafka/franz_fields.hpp"

namespace eddy::kafka {

void franz_sasl::describe(config::spec<franz_sasl>& spec) {
  spec.include<sasl_mechanism>();
  spec.field("username", &franz_sasl::user, "The user's name.");
  spec.field("token", &franz_sasl::token, "A fixed token for OAUTHBEARER.");
}

void franz_input::describe(config::spec<franz_input>& spec) {
  spec.include<franz_client>();
  spec.unsupported(
      {"regexp_topics", "fetch_max_bytes", "fetch_max_partition_bytes", "fetch_max_wait"});
}

void franz_input::post_parse(const plugin::parse_state& whole) {
  franz_client::post_parse(whole);
  if (start_offset) start_from_oldest = start_offset == "earliest";
}

franz_output::franz_output() {
  partitioner = "murmur2_hash";
  compression = "snappy";
  size_field = "max_message_bytes";
}

void franz_output::describe(config::spec<franz_output>& spec) {
  using self = franz_output;
  spec.include<franz_client>();
  spec.field("partitioner", &self::partitioner,
             "How a record's partition is chosen. `murmur2_hash` matches the Java client's. "
             "`least_backup` and `uniform_bytes` ignore the key, and pick at random among the "
             "partitions that have a leader.")
      .options({"murmur2_hash", "round_robin", "manual", "least_backup", "uniform_bytes"});
  spec.include<batch_format>();
  spec.field("metadata", &self::selected_keys,
             "The metadata keys that become headers. Credentials never do.");
  limit_record_size(spec.field("max_message_bytes", &self::max_msg_bytes, record_size_doc));
  spec.field("timeout", &self::timeout,
             "How long a record is retried before it fails, and a reply is awaited. Unset, 30 s.")
      .min(duration{std::chrono::milliseconds{10}})
      .max(duration{std::chrono::hours{24}});
}

void franz_output::post_parse(const plugin::parse_state& whole) {
  franz_client::post_parse(whole);
  inclusions = selected_keys;
}

}  // namespace eddy::kafka
