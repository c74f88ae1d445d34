#include "plugins/lib/kafka/partitioner.hpp"

#include "plugins/lib/kafka/cluster_view.hpp"

namespace eddy::kafka {

std::optional<std::int32_t> partition_chooser::choose(const cluster_view& cluster,
                                                      const std::string& topic,
                                                      const std::optional<std::string>& key) {
  const auto* known = cluster.find(topic);
  if (known == nullptr || known->partitions.empty()) return std::nullopt;
  const auto& partitions = known->partitions;
  if (hashes(key)) {
    const auto hash = method_ == partitioning::fnv1a_hash ? rd_kafka_msg_partitioner_fnv1a
                                                          : rd_kafka_msg_partitioner_murmur2;
    return hash(nullptr, key->data(), key->size(), static_cast<std::int32_t>(partitions.size()),
                nullptr, nullptr);
  }

  if (method_ == partitioning::random) end_batch();
  const bool in_turn = method_ == partitioning::round_robin;
  // Random draws spread evenly, where a scan would favour the partition after one that is down. The
  // scan that follows them cannot miss the last partition that is available.
  const std::size_t draws = in_turn ? 0 : 8;
  for (std::size_t tried = 0; tried < draws + partitions.size(); ++tried) {
    const auto number = (in_turn ? turn_++ : sticky_) % partitions.size();
    if (cluster.available(partitions[number])) return static_cast<std::int32_t>(number);
    sticky_ = tried < draws ? random_() : sticky_ + 1;
  }
  return std::nullopt;
}

}  // namespace eddy::kafka
