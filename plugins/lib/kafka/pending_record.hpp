#pragma once

// What the files of `producer` share.

#include <fmt/core.h>

#include "plugins/lib/kafka/producer.hpp"

namespace eddy::kafka {

inline constexpr std::int32_t no_partition = -1;

inline constexpr auto stall_report_interval = std::chrono::seconds{1};

inline error failure_at(const partition_name& name, fault what, std::string_view why) {
  if (name.number == no_partition)
    return {what, fmt::format("Kafka topic {}: {}", name.topic, why)};
  return {what, fmt::format("Kafka topic {}, partition {}: {}", name.topic, name.number, why)};
}

/// A record from `send` until its final delivery report.
struct producer::pending_record {
  record content;
  /// Empty once the sender has its result. A revoked record can fail while it is still in flight,
  /// and must then stay here because librdkafka borrows its body.
  std::optional<promise<result<void>>> done;
  std::uint64_t sequence = 0;
  /// Where this record is in `pending_`.
  pending_list::iterator position;
  /// The queue in which the record waits, or from which it was produced.
  queue_map::iterator queue;
  instant queued_at;
  instant produced_at;
  /// Set once the record is seen to be revoked.
  instant fail_at = never;
  /// Whether the record must be sent alone, to learn if it is why a broker refused a batch.
  bool isolated = false;
};

}  // namespace eddy::kafka
