#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/time.hpp"
#include "plugins/lib/kafka/librdkafka.hpp"

namespace eddy::kafka {

/// Why something cannot be used, and since when.
struct outage {
  std::string reason;
  instant since;
};

/// What one client knows about its cluster at one moment.
struct cluster_view {
  struct broker {
    std::string address;
    /// Why the broker is down. Empty while it is up.
    std::string_view problem;
    instant down_since;
  };

  struct partition {
    /// Negative if there is no leader.
    std::int32_t leader = -1;
    instant leaderless_since = never;
  };

  struct topic {
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    instant failing_since = never;
    /// When this metadata was requested. It shows all changes made before then.
    instant requested_at;
    std::vector<partition> partitions;

    bool missing() const { return code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART; }
  };

  using topic_map = std::map<std::string, topic, std::less<>>;

  /// `never` once the cluster has answered a request. A broker that requires SASL accepts a
  /// connection without it, so a connection alone proves nothing.
  instant unanswered_since = clock::now();
  /// By ID.
  std::map<std::int32_t, broker> brokers;
  std::shared_ptr<const topic_map> topics = std::make_shared<const topic_map>();

  /// Returns null if the cluster has not described the topic yet.
  const topic* find(std::string_view name) const;

  /// Whether the partition has a leader that is up.
  bool available(const partition& one) const;

  /// Returns an outage if no broker is up.
  std::optional<outage> cluster_outage() const;
  /// Returns an outage if the topic has an error, or has no partition that is available.
  std::optional<outage> outage_of(const topic& one) const;
  std::optional<outage> outage_of(const partition& one) const;
};

}  // namespace eddy::kafka
