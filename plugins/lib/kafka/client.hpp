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

#include "plugins/lib/kafka/librdkafka.hpp"
#include "plugins/lib/kafka/producer.hpp"

namespace eddy::kafka {

/// Wraps one librdkafka producer handle, so that `producer` need not use the C API. A fatal error
/// makes the handle unusable, and `producer` then creates a new client.
class producer::client : public std::enable_shared_from_this<client> {
 public:
  /// Called on background threads, so each must post its work to the shard.
  struct callbacks {
    /// `poll` has something to handle.
    std::function<void()> events_waiting;
    /// The number of connected brokers has changed.
    std::function<void(int reachable)> brokers_changed;
  };

  /// Called by `poll`, on the shard.
  struct event_handlers {
    std::function<void(void* opaque, result<void> report)> on_report;
    std::function<void(const std::string& reason, bool fatal)> on_error;
  };

  client(const producer_settings& settings, callbacks notify);
  client(const client&) = delete;
  client& operator=(const client&) = delete;
  /// Blocks for a moment, while librdkafka's threads end.
  ~client();

  /// Gives a record to librdkafka. On success, a delivery report with `opaque` follows, and the
  /// record must stay alive until then.
  result<void> produce(const record& outgoing, void* opaque);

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

  /// Requests the topic's metadata, and blocks. Returns nothing if the cluster does not answer, and
  /// an error if `topic` cannot be written.
  std::optional<result<void>> check_topic(const std::optional<std::string>& topic);

  /// Creates the topic, and blocks. Also succeeds if the topic already exists.
  result<void> create_topic(const std::string& topic, const topic_layout& layout);

 private:
  /// A record whose partition is not in the cached metadata. The partition may be new, so the
  /// record waits for a metadata refresh.
  struct deferred_record {
    const record* content;
    void* opaque;
  };

  rd_kafka_resp_err_t enqueue(const record& outgoing, void* opaque);
  /// Requests metadata for the deferred records on another thread, unless a request is running.
  void refresh_metadata();
  /// After a refresh, produces the deferred records and reports those that fail.
  void retry_deferred(const event_handlers& handlers);
  /// Returns the cached topic handle, or null if librdkafka cannot create it.
  rd_kafka_topic_t* topic(const std::string& name);
  error error_of(rd_kafka_resp_err_t code) const;
  void on_broker_state(bool up);

  bool bad_topic_is_permanent_;
  /// Guards `callbacks_disabled_` and `reachable_`.
  std::mutex mutex_;
  callbacks callbacks_;
  bool callbacks_disabled_ = false;
  /// The connected brokers, each identified by its librdkafka thread.
  std::set<std::thread::id> reachable_;
  std::atomic<std::uint32_t> next_partition_ = 0;
  std::atomic<bool> flushing_ = false;
  std::vector<std::shared_ptr<const payload>> orphaned_bodies_;

  owned<rd_kafka_t, rd_kafka_destroy> handle_;
  owned_queue events_;
  /// Topic handles are cached, because a record produced by topic name alone can wait a second for
  /// metadata.
  std::unordered_map<std::string, owned_topic> topics_;

  /// The deferred records of each topic and partition, in order.
  std::map<std::pair<std::string, std::int32_t>, std::vector<deferred_record>> deferred_;
  /// How many records of each partition were deferred when the refresh began. Only these may fail
  /// on its answer. Later records wait for the next refresh.
  std::map<std::pair<std::string, std::int32_t>, std::size_t> refreshing_;
  std::atomic<bool> refreshed_ = false;
  /// The running refresh, which gives whether the cluster answered. It must be the last member: its
  /// destructor waits for a thread that uses the others.
  std::future<bool> refresh_;
};

}  // namespace eddy::kafka
