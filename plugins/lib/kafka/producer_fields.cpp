#include "plugins/lib/kafka/producer_fields.hpp"

#include <algorithm>

#include "plugins/lib/kafka/connection_fields.hpp"

namespace eddy::kafka {

using namespace std::chrono_literals;

void topic_creation::describe(config::spec<topic_creation>& spec) {
  using self = topic_creation;
  spec.field("enabled", &self::enabled, "Creates a topic that does not exist.");
  spec.field("partitions", &self::partitions,
             "The number of partitions. -1 is the broker's default.")
      .min(-1)
      .max(100'000);
  spec.field("replication_factor", &self::replication_factor,
             "The number of replicas. -1 is the broker's default.")
      .min(-1)
      .max(1000);
  spec.require("", "a topic needs at least one partition and one replica",
               [](const self& t) { return t.partitions != 0 && t.replication_factor != 0; });
}

void producer_backoff::describe(config::spec<producer_backoff>& spec) {
  spec.field("initial_interval", &producer_backoff::initial_interval, "The delay between attempts.")
      .min(duration{1ms})
      .max(duration{5min});
  spec.field("max_interval", &producer_backoff::max_interval,
             "An upper limit on the delay between attempts.")
      .min(duration{1ms});
  spec.field("max_elapsed_time", &producer_backoff::max_elapsed_time,
             "How long a record is retried before it fails. 0 is no limit.")
      .max(duration{24h});
}

void batch_format::describe(config::spec<batch_format>& spec) {
  using self = batch_format;
  spec.field("compression", &self::compression, "The codec that compresses each record batch.")
      .options({"none", "snappy", "lz4", "gzip", "zstd"});
  spec.field("idempotent_write", &self::idempotent_write,
             "Prevents the producer's own retries from duplicating a record.");
}

void limit_record_size(config::field_builder field) { field.bytes().min(1000).max(1'000'000'000); }

void producer_fields::describe(config::spec<producer_fields>& spec) {
  using self = producer_fields;
  spec.field("partitioner", &self::partitioner,
             "How a record's partition is chosen. `fnv1a_hash` matches Bento's default, and "
             "`murmur2_hash` matches the Java client's.")
      .options({"fnv1a_hash", "murmur2_hash", "random", "round_robin", "manual"});
  spec.include<batch_format>();
  spec.field("ack_replicas", &self::ack_replicas,
             "Always in effect: eddy waits for all in-sync replicas.");
  spec.field("retry_as_batch", &self::retry_as_batch,
             "Not needed: a batch that fails is always sent again whole.");
  limit_record_size(spec.field("max_msg_bytes", &self::max_msg_bytes, record_size_doc));
  spec.field("timeout", &self::timeout,
             "Overrides `backoff.max_elapsed_time`, and also limits the wait for a reply.")
      .min(duration{10ms})
      .max(duration{24h});
  spec.field("max_retries", &self::max_retries, "Attempts after the first. 0 is no limit.")
      .max(1'000'000);
  spec.field("backoff", &self::backoff, "The timing of the producer's own retries.");
  spec.field("custom_topic_creation", &self::custom_topic_creation,
             "Makes eddy create missing topics, instead of the broker's auto-creation.");
  spec.warn("ack_replicas", "has no effect: eddy always waits for all in-sync replicas",
            [](const self& k) { return k.ack_replicas; });
}

producer_settings producer_fields::settings(named_values connection,
                                            std::optional<std::string> topic) const {
  const auto method = partitioner == "fnv1a_hash"     ? partitioning::fnv1a_hash
                      : partitioner == "murmur2_hash" ? partitioning::murmur2_hash
                      : partitioner == "round_robin"  ? partitioning::round_robin
                                                      : partitioning::random;
  producer_settings made{std::move(connection), method, std::move(topic)};
  made.max_batch_bytes = std::min<std::size_t>(made.max_batch_bytes, max_msg_bytes);
  const auto gap = std::min(backoff.initial_interval, backoff.max_interval.value_or(5min));
  made.properties.insert(
      made.properties.end(),
      {{"acks", "all"},
       {"enable.idempotence", idempotent_write ? "true" : "false"},
       // Without idempotence, only this keeps a retry from reordering records.
       {"max.in.flight", idempotent_write ? "5" : "1"},
       {"linger.ms", "1"},
       {"compression.codec", compression},
       {"message.max.bytes", std::to_string(max_msg_bytes)},
       {"message.timeout.ms", milliseconds(timeout.value_or(backoff.max_elapsed_time))},
       {"retry.backoff.ms", milliseconds(gap)}});
  if (max_retries != 0) made.properties.emplace_back("retries", std::to_string(max_retries));
  if (custom_topic_creation.enabled) {
    made.create_topics = custom_topic_creation;
    made.properties.emplace_back("allow.auto.create.topics", "false");
  }
  return made;
}

}  // namespace eddy::kafka
