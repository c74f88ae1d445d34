#pragma once

#include <optional>
#include <string>

#include "core/config/spec.hpp"
#include "plugins/lib/kafka/producer.hpp"

namespace eddy::kafka {

struct topic_creation : topic_layout {
  bool enabled = false;

  static void describe(config::spec<topic_creation>& spec);
};

struct producer_backoff {
  duration initial_interval = std::chrono::milliseconds{100};
  std::optional<duration> max_interval;
  duration max_elapsed_time = std::chrono::seconds{30};

  static void describe(config::spec<producer_backoff>& spec);
};

/// The producer's fields that have the same names in every Kafka output.
struct batch_format {
  std::string compression = "none";
  bool idempotent_write = true;

  static void describe(config::spec<batch_format>& spec);
};

inline constexpr const char* record_size_doc = "The largest record, with key and headers.";
void limit_record_size(config::field_builder field);

/// Sets up an output's producer. `describe` declares the names that the `kafka` output has.
struct producer_fields : batch_format {
  std::string partitioner = "fnv1a_hash";
  bool ack_replicas = true;
  bool retry_as_batch = false;
  std::size_t max_msg_bytes = 1'000'000;
  std::optional<duration> timeout;
  std::uint32_t max_retries = 0;
  producer_backoff backoff;
  topic_creation custom_topic_creation;

  static void describe(config::spec<producer_fields>& spec);

  /// Returns the producer's settings. `topic` is set if every record goes to the same topic.
  producer_settings settings(named_values connection, std::optional<std::string> topic) const;
};

}  // namespace eddy::kafka
