#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "plugins/lib/kafka/cluster_monitor.hpp"
#include "plugins/lib/kafka/producer.hpp"

namespace eddy::kafka {

/// Wraps one librdkafka producer handle, so that `producer` need not use the C API. A fatal error
/// makes the handle unusable, and `producer` then creates a new client.
class producer::client : public std::enable_shared_from_this<client> {
 public:
  /// Called by `poll`, on the shard.
  struct event_handlers {
    std::function<void(void* opaque, result<void> report)> on_report;
    std::function<void(const std::string& reason, bool fatal)> on_error;
  };

  /// `events_waiting` is called on a background thread when `poll` has something to handle.
  client(const producer_settings& settings, std::function<void()> events_waiting);
  client(const client&) = delete;
  client& operator=(const client&) = delete;
  /// Blocks for a moment, while librdkafka's threads end.
  ~client();

  /// Gives a record to librdkafka. On success, a delivery report with `opaque` follows, and the
  /// record must stay alive until then.
  result<void> produce(const record& outgoing, std::int32_t partition, void* opaque);

  /// Makes librdkafka send its records without waiting for `linger.ms`. Does not block.
  void flush(executor& blocking_pool);

  /// Keeps a body alive until the client ends. This is for a record still in flight when the
  /// producer is destroyed, because librdkafka does not copy bodies.
  void keep_alive(std::shared_ptr<const payload> body) {
    orphaned_bodies_.push_back(std::move(body));
  }

  /// Handles every waiting event. `events_waiting` is called again only after the queue has been
  /// emptied.
  void poll(const event_handlers& handlers);

  /// Fails every record that librdkafka holds, each with a delivery report.
  void purge();

  /// No callback is called after this returns.
  void disable_callbacks();

  const std::shared_ptr<cluster_monitor>& monitor() const { return monitor_; }

  /// Creates the topic, and blocks. Also succeeds if the topic already exists.
  result<void> create_topic(const std::string& topic, const topic_layout& layout);

 private:
  /// Returns the cached topic handle, or null if librdkafka cannot create it.
  rd_kafka_topic_t* topic(const std::string& name);
  error error_of(rd_kafka_resp_err_t code) const;

  bool bad_topic_is_permanent_;
  std::function<void()> events_waiting_;
  std::shared_ptr<cluster_monitor> monitor_ = std::make_shared<cluster_monitor>();
  std::atomic<bool> flushing_ = false;
  std::vector<std::shared_ptr<const payload>> orphaned_bodies_;

  owned<rd_kafka_t, rd_kafka_destroy> handle_;
  owned_queue events_;
  /// Topic handles are cached, because a record produced by topic name alone can wait a second for
  /// metadata.
  std::unordered_map<std::string, owned_topic> topics_;
};

}  // namespace eddy::kafka
