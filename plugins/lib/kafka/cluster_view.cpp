#include "plugins/lib/kafka/cluster_view.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace eddy::kafka {

auto cluster_view::find(std::string_view name) const -> const topic* {
  const auto found = topics->find(name);
  return found == topics->end() ? nullptr : &found->second;
}

bool cluster_view::available(const partition& one) const {
  const auto leader = brokers.find(one.leader);
  return leader != brokers.end() && leader->second.problem.empty();
}

std::optional<outage> cluster_view::cluster_outage() const {
  auto since = unanswered_since;
  if (since == never) {
    since = instant{};
    for (const auto& [id, one] : brokers) {
      if (one.problem.empty()) return std::nullopt;
      since = std::max(since, one.down_since);
    }
  }
  return outage{"Kafka cannot be reached", since};
}

std::optional<outage> cluster_view::outage_of(const topic& one) const {
  if (one.code != RD_KAFKA_RESP_ERR_NO_ERROR) {
    return outage{rd_kafka_err2str(one.code), one.failing_since};
  }
  instant since;
  for (const auto& part : one.partitions) {
    const auto down = outage_of(part);
    if (!down) return std::nullopt;
    since = std::max(since, down->since);
  }
  return outage{"no partition has a leader that is up", since};
}

std::optional<outage> cluster_view::outage_of(const partition& one) const {
  if (available(one)) return std::nullopt;
  if (one.leader < 0) return outage{"it has no leader", one.leaderless_since};
  const auto leader = brokers.find(one.leader);
  // librdkafka is about to connect to a broker that it has just learned of.
  if (leader == brokers.end()) return outage{"its leader is not connected yet", clock::now()};
  const auto& [address, problem, since] = leader->second;
  return outage{fmt::format("its leader {} {}", address, problem), since};
}

}  // namespace eddy::kafka
