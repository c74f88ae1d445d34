#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "plugins/lib/kafka/library.hpp"
#include "plugins/lib/kafka/producer.hpp"

namespace eddy::kafka {

/// One librdkafka producer handle. A fatal error ends it, and `producer` makes another.
class producer::client : public std::enable_shared_from_this<client> {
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

  /// On success a report with `token` follows, and the record must last until then.
  result<void> produce(const record& outgoing, void* token);

  /// Has what is produced in the next moment, or was just now, sent without waiting for more.
  void hurry(executor& blocking_pool);

  /// Keeps the body of a record whose report nobody will take, for as long as it may be sent.
  void adopt(std::shared_ptr<const payload> body) { orphans_.push_back(std::move(body)); }

  /// Handles events until there are none, since only then does another `events_waiting` come.
  void drain(const event_handlers& handlers);

  /// Makes every record that is still here fail.
  void purge();

  /// No signal comes after this.
  void silence();

  /// Blocks. Nothing if the cluster is silent, and an error if it says that `topic` cannot be
  /// written.
  std::optional<result<void>> ask_about(const std::optional<std::string>& topic);

  /// Blocks. It succeeds too if the topic exists already.
  result<void> create(const std::string& topic, const topic_layout& layout);

 private:
  /// A record for a partition that the topic's metadata did not have. It may have been added since.
  struct deferred {
    const record* content;
    void* token;
  };

  rd_kafka_resp_err_t enqueue(const record& outgoing, void* token);
  void refresh_metadata();
  void retry_deferred(const event_handlers& handlers);
  rd_kafka_topic_t* topic(const std::string& name);
  error error_of(rd_kafka_resp_err_t code) const;
  void note_broker(bool up);

  bool bad_topic_refuses_;
  std::mutex mutex_;
  signals notify_;
  bool silenced_ = false;
  std::set<std::thread::id> reachable_;
  std::atomic<std::uint32_t> next_partition_ = 0;
  std::atomic<bool> hurrying_ = false;
  std::vector<std::shared_ptr<const payload>> orphans_;

  owned<rd_kafka_t, rd_kafka_destroy> handle_;
  owned_queue events_;
  /// A record sent by a topic's name alone can wait a second for its metadata.
  std::unordered_map<std::string, owned_topic> topics_;

  /// By topic and partition, in order.
  std::map<std::pair<std::string, std::int32_t>, std::vector<deferred>> deferred_;
  /// How many of each were there when the refresh began. Later ones need a later answer.
  std::map<std::pair<std::string, std::int32_t>, std::size_t> refreshing_;
  std::atomic<bool> refreshed_ = false;
  /// Whether the cluster answered. It comes last, since its destructor waits for a thread that
  /// uses the other members.
  std::future<bool> refresh_;
};

}  // namespace eddy::kafka
