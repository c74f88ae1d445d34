#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <string>

namespace eddy::kafka {

struct cluster_view;

enum class partitioning : std::uint8_t { fnv1a_hash, murmur2_hash, random, round_robin };

/// Chooses the partition of each record. librdkafka could, but it would choose partitions whose
/// leader is down, and would not tell its choice until the record has failed.
class partition_chooser {
 public:
  explicit partition_chooser(partitioning method) : method_{method} {}

  /// Whether the key decides the partition. Otherwise any partition will do.
  bool hashes(const std::optional<std::string>& key) const {
    return key && (method_ == partitioning::fnv1a_hash || method_ == partitioning::murmur2_hash);
  }

  /// Whether the partition is chosen at random.
  bool draws(const std::optional<std::string>& key) const {
    return !hashes(key) && method_ != partitioning::round_robin;
  }

  /// Returns the key's partition, or else one that is available. Returns nothing if there is none,
  /// or if the topic's partitions are not known.
  std::optional<std::int32_t> choose(const cluster_view& cluster, const std::string& topic,
                                     const std::optional<std::string>& key);

  /// Under a hash, records without a key share one partition until this is called, so that they
  /// form one batch.
  void end_batch() { sticky_ = random_(); }

 private:
  partitioning method_;
  std::minstd_rand random_{std::random_device{}()};
  std::size_t sticky_ = random_();
  std::size_t turn_ = 0;
};

}  // namespace eddy::kafka
