#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <set>
#include <thread>

#include "plugins/lib/kafka/cluster_view.hpp"

namespace eddy::kafka {

/// Finds out which brokers, topics and partitions one librdkafka handle can use.
///
/// librdkafka tells neither that a broker has stopped responding nor that a partition has no
/// leader. So the monitor follows each connection's requests and responses. Once a second, its own
/// thread sends a small request to each leader, and requests the metadata of the topics in use.
///
/// Any thread may call it. It must outlive the handle, and be stopped before the handle ends.
class cluster_monitor {
 public:
  cluster_monitor() = default;
  cluster_monitor(const cluster_monitor&) = delete;
  cluster_monitor& operator=(const cluster_monitor&) = delete;

  /// Makes the handle that `conf` will create report to this monitor.
  void attach(rd_kafka_conf_t* conf);
  void start(rd_kafka_t* handle);
  /// Blocks until a request in progress has ended.
  void stop();

  /// Sets the function to call when the view may have changed. It is called on any thread, under
  /// the monitor's lock. It may be null.
  void on_change(std::function<void()> notify);

  /// Requests the topic's metadata at once, and keeps it up to date from then on.
  void request(const std::string& topic);

  cluster_view view() const;

 private:
  struct connection {
    /// Negative for a bootstrap address.
    std::int32_t broker = -1;
    bool connected = false;
    instant down_since = clock::now();
    /// Since when a response has been awaited and none has come. `never` if none is awaited.
    instant waiting_since = never;
    std::size_t awaited = 0;

    bool frozen(instant now) const;
  };

  // librdkafka calls these on the connection's own thread.
  void on_state(std::int32_t broker, bool up);
  void on_request(std::int32_t broker);
  void on_response();

  void run(rd_kafka_t* handle);
  /// Sends a request to each leader that has none in flight, so that a frozen one shows while idle.
  void ping_leaders(rd_kafka_t* handle) const;
  /// Requests the metadata of one topic, or of all topics in use if `only` is null. Without
  /// `any_topic` in use, the answer's topics are ignored.
  void refresh(rd_kafka_t* handle, rd_kafka_topic_t* only, bool any_topic);
  /// Returns the time until the next refresh of all topics.
  duration refresh_interval() const;

  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::function<void()> notify_;
  bool stopping_ = false;
  /// A broker's name and ID change once metadata is known, but its thread stays the same.
  std::map<std::thread::id, connection> connections_;
  std::map<std::int32_t, std::string> addresses_;
  instant unanswered_since_ = clock::now();
  std::shared_ptr<const cluster_view::topic_map> topics_ = cluster_view{}.topics;
  std::set<std::string> requested_;
  std::thread thread_;
};

}  // namespace eddy::kafka
