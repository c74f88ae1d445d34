#include "plugins/lib/kafka/discovery.hpp"

#include <span>

#include <fmt/core.h>

namespace eddy::kafka {

discovery discover(rd_kafka_t* handle, const std::string& topic, std::size_t known) {
  const auto failure = [&](rd_kafka_resp_err_t code) {
    return fail(fault::unavailable,
                fmt::format("cannot read the topic {}: {}", topic, rd_kafka_err2str(code)));
  };
  const auto facts = look_up(handle, topic.c_str());
  if (facts.code != RD_KAFKA_RESP_ERR_NO_ERROR) return failure(facts.code);

  std::map<std::int32_t, std::int64_t> starts;
  const owned_list ends{rd_kafka_topic_partition_list_new(facts.partitions)};
  for (auto number = static_cast<std::int32_t>(known); number < facts.partitions; ++number) {
    // All that is in a partition that was added later is new.
    starts[number] = RD_KAFKA_OFFSET_BEGINNING;
    rd_kafka_topic_partition_list_add(ends.get(), topic.c_str(), number)->offset =
        RD_KAFKA_OFFSET_END;
  }
  if (known != 0 || starts.empty()) return starts;

  // Left to librdkafka, the end would be looked up some time after the caller relies on it.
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
