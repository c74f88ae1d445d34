#include "plugins/lib/kafka/cluster_health.hpp"

#include <fmt/format.h>

namespace eddy::kafka {
namespace {

constexpr metrics::family broker_up{"eddy_kafka_broker_up", metrics::kind::gauge,
                                    "1 while a broker is connected and responds."};
constexpr metrics::family unavailable_partitions{
    "eddy_kafka_unavailable_partitions", metrics::kind::gauge,
    "Partitions of the topics in use that have no leader, or whose leader is down."};

/// A broker freezes without any event, so the view is also taken at intervals.
constexpr std::chrono::milliseconds view_interval{500};

}  // namespace

cluster_health::cluster_health(const plugin::host& here, std::string role,
                               std::function<void()> on_update)
    : host_{here},
      role_{std::move(role)},
      on_update_{std::move(on_update)},
      timer_{here.loop, [this] { update(); }},
      unavailable_meter_{here.meter(unavailable_partitions, {{"client", role_}})} {}

cluster_health::~cluster_health() {
  if (monitor_) monitor_->on_change(nullptr);
}

void cluster_health::follow(std::shared_ptr<cluster_monitor> monitor) {
  if (monitor_) monitor_->on_change(nullptr);
  monitor_ = std::move(monitor);
  monitor_->on_change([&loop = host_.loop, weak = weak_from_this()] {
    loop.post([weak] {
      if (const auto self = weak.lock()) self->update();
    });
  });
  view_ = {};
  timer_.set(clock::now());
}

void cluster_health::update() {
  view_ = monitor_->view();
  const auto now = clock::now();
  timer_.set(now + view_interval);
  report_brokers(now);
  report_partitions(now);
  on_update_();
}

void cluster_health::report_brokers(instant now) {
  for (const auto& [id, broker] : view_.brokers) {
    auto& report = brokers_[broker.address];
    if (!report.up) {
      report.up = host_.meter(broker_up, {{"broker", broker.address}, {"client", role_}});
    }
    const bool down = !broker.problem.empty();
    if (down && now < broker.down_since + outage_grace) continue;
    report.up.set(down ? 0 : 1);
    if (std::exchange(report.logged_down, down) == down) continue;
    host_.log(down ? log::level::error : log::level::info,
              fmt::format("Kafka broker {}", down ? broker.problem : "is up again"), nullptr,
              {{"broker", broker.address}});
  }
}

void cluster_health::report_partitions(instant now) {
  std::int64_t unavailable = 0;
  for (const auto& [name, topic] : *view_.topics) {
    std::vector<std::size_t> leaderless;
    for (std::size_t number = 0; number < topic.partitions.size(); ++number) {
      const auto down = view_.outage_of(topic.partitions[number]);
      if (!down || now < down->since + outage_grace) continue;
      ++unavailable;
      if (topic.partitions[number].leader < 0) leaderless.push_back(number);
    }
    if (leaderless.empty()) {
      if (leaderless_.erase(name) == 0) continue;
      host_.log(log::level::info, "Kafka partitions have leaders again", nullptr,
                {{"topic", name}});
    } else if (std::exchange(leaderless_[name], leaderless) != leaderless) {
      host_.log(log::level::error, "Kafka partitions have no leader", nullptr,
                {{"topic", name}, {"partitions", fmt::to_string(fmt::join(leaderless, ","))}});
    }
  }
  unavailable_meter_.set(unavailable);
}

}  // namespace eddy::kafka
