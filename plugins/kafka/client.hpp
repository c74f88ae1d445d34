#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <unordered_map>

#include "plugins/kafka/producer.hpp"

struct rd_kafka_s;
struct rd_kafka_queue_s;
struct rd_kafka_topic_s;

namespace eddy::kafka {

/// One librdkafka producer handle. A fatal error ends it, and `producer` makes another.
class producer::client {
 public:
  /// Called on librdkafka's threads.
  struct signals {
    std::function<void()> events_waiting;
    std::function<void(int reachable)> brokers_changed;
  };

  struct event_handlers {
    std::function<void(void* token, result<void> verdict)> on_report;
    std::function<void(const std::string& reason, bool fatal)> on_error;
  };

  client(const producer_settings& settings, signals notify);
  client(const client&) = delete;
  client& operator=(const client&) = delete;
  /// Blocks for a moment, while librdkafka's threads end.
  ~client();

  /// On success a report with `token` follows, and the body must last until then.
  result<void> produce(const record& outgoing, void* token);

  /// Handles events until there are none, since only then does another `events_waiting` come.
  void drain(const event_handlers& handlers);

  /// Makes every record that is still here fail.
  void purge();

  /// No signal comes after this.
  void silence();

  /// Blocks. Nothing if the cluster is silent, and an error if it says that `topic` cannot be
  /// written.
  std::optional<result<void>> ask_about(const std::optional<std::string>& topic);

 private:
  using topic_handle = std::unique_ptr<rd_kafka_topic_s, void (*)(rd_kafka_topic_s*)>;

  rd_kafka_topic_s* topic(const std::string& name);
  void note_broker(bool up);

  std::mutex mutex_;
  signals notify_;
  std::set<std::thread::id> reachable_;
  std::atomic<std::uint32_t> next_partition_ = 0;

  std::unique_ptr<rd_kafka_s, void (*)(rd_kafka_s*)> handle_;
  std::unique_ptr<rd_kafka_queue_s, void (*)(rd_kafka_queue_s*)> events_;
  /// A record sent by a topic's name alone can wait a second for its metadata.
  std::unordered_map<std::string, topic_handle> topics_;
};

}  // namespace eddy::kafka
