#include "plugins/lib/kafka/discovery.hpp"

#include <span>

#include <fmt/core.h>

namespace eddy::kafka {

discovery discover(rd_kafka_t* handle, const std::string& topic, std::size_t known) {
  const auto failure = [&](rd_kafka_resp_err_t code) {
    return fail(fault::unavailable,
                fmt::format("cannot read the topic {}: {}", topic, rd_kafka_err2str(code)));
  };
  const auto found = fetch_metadata(handle, topic.c_str());
  if (found.code != RD_KAFKA_RESP_ERR_NO_ERROR) return failure(found.code);

  std::map<std::int32_t, std::int64_t> starts;
  const owned_list ends{rd_kafka_topic_partition_list_new(found.partitions)};
  for (auto number = static_cast<std::int32_t>(known); number < found.partitions; ++number) {
    // Every record of a newly added partition is unread.
    starts[number] = RD_KAFKA_OFFSET_BEGINNING;
    rd_kafka_topic_partition_list_add(ends.get(), topic.c_str(), number)->offset =
        RD_KAFKA_OFFSET_END;
  }
  if (known != 0 || starts.empty()) return starts;

  // Resolve the end offsets now. librdkafka would do so later, and miss the records in between.
  const auto code = rd_kafka_offsets_for_times(handle, ends.get(), cluster_timeout_ms);
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return failure(code);
  for (const auto& end : std::span{ends->elems, starts.size()}) {
    if (end.err != RD_KAFKA_RESP_ERR_NO_ERROR) return failure(end.err);
    if (end.offset < 0) return failure(RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE);
    starts[end.partition] = end.offset;
  }
  return starts;
}

}  // namespace eddy::kafka
