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

/// A partition, from its assignment until it is given up. Assigned again, it has a new claim.
struct partition_assignment {
  partition_name name;
  /// Fetching pauses while this much waits to be `taken`, and resumes at half.
  std::size_t read_ahead = 0;
  std::atomic<std::size_t> waiting = 0;
};

struct fetched_record {
  std::shared_ptr<partition_assignment> from;
  std::int64_t offset = 0;
  /// How many records came after it in its partition.
  std::int64_t lag = 0;
  std::int64_t timestamp_ms = 0;
  std::optional<std::string> key;
  header_list headers;
  std::shared_ptr<payload> body;
  /// About as many bytes as it takes up.
  std::size_t weight = 0;

  /// The last one of that name, in any letter case, unless it is null.
  std::optional<std::string_view> header(std::string_view name) const;
};

/// A copy of what librdkafka fetched, which has yet to get its `from` and its `lag`.
fetched_record decode(const rd_kafka_message_s& raw);

}  // namespace eddy::kafka
