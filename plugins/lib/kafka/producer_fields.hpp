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

struct retry_gaps {
  duration initial_interval = std::chrono::milliseconds{100};
  std::optional<duration> max_interval;
  duration max_elapsed_time = std::chrono::seconds{30};

  static void describe(config::spec<retry_gaps>& spec);
};

/// The fields of the `kafka` output that set up its producer.
struct producer_fields {
  std::string partitioner = "fnv1a_hash";
  std::string compression = "none";
  bool idempotent_write = true;
  bool ack_replicas = true;
  bool retry_as_batch = false;
  std::size_t max_msg_bytes = 1'000'000;
  std::optional<duration> timeout;
  std::uint32_t max_retries = 0;
  retry_gaps backoff;
  topic_creation custom_topic_creation;

  static void describe(config::spec<producer_fields>& spec);

  /// `topic` is that of all records, if they share one.
  producer_settings settings(named_values connection, std::optional<std::string> topic) const;
};

}  // namespace eddy::kafka
