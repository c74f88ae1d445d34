#pragma once

#include "core/plugin/host.hpp"
#include "net/loop/timer.hpp"
#include "plugins/lib/kafka/cluster_monitor.hpp"

namespace eddy::kafka {

/// How long a broker or a partition must be down before that counts. A closed connection is opened
/// again, and a new leader is usually elected, within this time.
inline constexpr std::chrono::seconds outage_grace{1};

/// The shard's side of a `cluster_monitor`. It keeps a recent view, logs the brokers and partitions
/// that are down, and shows them in metrics.
class cluster_health : public std::enable_shared_from_this<cluster_health> {
 public:
  /// `role` is "producer" or "consumer". `on_update` is called after each change of the view, and
  /// twice a second.
  cluster_health(const plugin::host& here, std::string role, std::function<void()> on_update);
  cluster_health(const cluster_health&) = delete;
  cluster_health& operator=(const cluster_health&) = delete;
  ~cluster_health();

  /// Takes its views from `monitor` from now on.
  void follow(std::shared_ptr<cluster_monitor> monitor);

  const cluster_view& view() const { return view_; }

  /// As `cluster_monitor::request`.
  void request(const std::string& topic) const { monitor_->request(topic); }

 private:
  struct broker_report {
    metrics::meter up;
    bool logged_down = false;
  };

  void update();
  void report_brokers(instant now);
  void report_partitions(instant now);

  plugin::host host_;
  std::string role_;
  std::function<void()> on_update_;
  std::shared_ptr<cluster_monitor> monitor_;
  cluster_view view_;
  net::timer timer_;
  /// By address.
  std::map<std::string, broker_report> brokers_;
  /// The partitions of each topic that were last logged as having no leader.
  std::map<std::string, std::vector<std::size_t>> leaderless_;
  metrics::meter unavailable_meter_;
};

}  // namespace eddy::kafka
