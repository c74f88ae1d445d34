#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "core/message/payload.hpp"
#include "plugins/lib/kafka/header_list.hpp"
#include "plugins/lib/kafka/topics.hpp"

struct rd_kafka_message_s;

namespace eddy::kafka {

/// One partition, from its assignment until its release. If the partition is assigned again, it
/// gets a new object. The shard and the consumer's thread share it.
struct partition_assignment {
  partition_name name;
  /// Fetching pauses when `buffered_bytes` reaches this size, and resumes at half of it.
  std::size_t read_ahead = 0;
  /// The weight of the records fetched and not yet passed to `mark_consumed`.
  std::atomic<std::size_t> buffered_bytes = 0;
};

/// A record that a consumer has fetched. It owns its bytes.
struct fetched_record {
  std::shared_ptr<partition_assignment> from;
  std::int64_t offset = 0;
  /// How many offsets followed this record in its partition when it was fetched.
  std::int64_t lag = 0;
  std::int64_t timestamp_ms = 0;
  std::optional<std::string> key;
  header_list headers;
  std::shared_ptr<payload> body;
  /// Roughly the bytes of memory that the record takes.
  std::size_t weight = 0;

  /// Returns the last header of that name, in any letter case. Returns nothing if the header is
  /// missing or null.
  std::optional<std::string_view> header(std::string_view name) const;
};

/// Copies a record from librdkafka. The caller sets `from` and `lag`.
fetched_record decode(const rd_kafka_message_s& raw);

}  // namespace eddy::kafka
