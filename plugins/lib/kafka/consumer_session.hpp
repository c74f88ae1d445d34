#pragma once

#include <future>
#include <map>
#include <mutex>

#include "plugins/lib/kafka/cluster_monitor.hpp"
#include "plugins/lib/kafka/consumer.hpp"
#include "plugins/lib/kafka/discovery.hpp"
#include "plugins/lib/kafka/librdkafka.hpp"

namespace eddy::kafka {

/// Owns one librdkafka consumer handle, and runs its poll loop on a dedicated thread. The shard may
/// call every public function except `run` and `await_end`, which block.
class consumer::session {
 public:
  explicit session(consumer_settings settings);
  session(const session&) = delete;
  session& operator=(const session&) = delete;
  ~session() { monitor_->stop(); }

  const std::shared_ptr<cluster_monitor>& monitor() const { return monitor_; }

  /// Sets where events are posted. With a null `loop`, no more events are posted.
  void set_owner(scheduler* loop, std::weak_ptr<consumer> owner);

  void store_offset(const partition_name& name, std::int64_t offset);
  void release();
  void stop();
  /// Interrupts the thread's poll, so that it sees what the shard has changed.
  void wake();

  /// The thread's main function. Polls until `stop`, and then leaves the group.
  void run();
  void await_end() const { ended_.wait(false); }

 private:
  /// The thread's state for one assigned partition.
  struct fetch_state {
    std::shared_ptr<partition_assignment> assignment;
    /// Set only when consuming without a group.
    owned_topic topic;
    /// Unknown until a record or the end of the partition has been seen.
    std::optional<std::int64_t> next_offset;
    bool paused = false;
  };

  static void destroy_handle(rd_kafka_t* handle);
  static owned_list list_of(const partition_name& name, std::int64_t offset);

  /// Runs `action` on the shard, if the consumer still exists.
  void post(std::function<void(consumer&)> action);
  void report(std::string reason, bool fatal = false);
  /// Subscribes to the topics, or assigns the partitions that the config names.
  void begin();
  void poll_events();
  void handle(rd_kafka_event_t* event);
  /// Tells the consumer why the cluster refuses it, or with an empty text that it no longer does.
  void set_refusal(std::string reason);
  void on_record(const rd_kafka_message_t& raw);
  void post_fetched();
  void set_initial_position(fetch_state& state, std::int64_t offset);
  void on_partition_eof(fetch_state& state, std::int64_t offset);
  void set_paused_count(std::int64_t count);
  void pause(fetch_state& state);
  void resume(fetch_state& state);
  fetch_state& add_partition(const partition_name& name, std::size_t partition_count);
  void consume_without_group(const partition_name& name, std::int64_t offset,
                             std::size_t partition_count);
  void assign(const rd_kafka_topic_partition_list_t& partitions);
  /// Applies `pending_assignment_`, unless it needs committed offsets that cannot be read yet.
  void try_assignment();
  bool start_new_partitions_at_end(rd_kafka_topic_partition_list_t& partitions);
  void post_assigned();
  void unassign();
  /// Without a group, looks for new partitions of the topic from time to time, and consumes them.
  void follow_topic();
  bool leave_group();
  void destroy();

  consumer_settings settings_;
  std::shared_ptr<cluster_monitor> monitor_ = std::make_shared<cluster_monitor>();

  /// Guards the next four members, which both the shard and the thread use.
  std::mutex mutex_;
  scheduler* loop_ = nullptr;
  std::weak_ptr<consumer> owner_;
  owned<rd_kafka_t, destroy_handle> handle_;
  owned_queue events_;

  std::atomic<bool> released_ = false;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> ended_ = false;

  std::map<partition_name, fetch_state> fetch_states_;
  /// An assignment that waits for its committed offsets to be read.
  owned_list pending_assignment_;
  std::int64_t paused_ = 0;
  bool revoking_ = false;
  bool refused_ = false;
  std::vector<fetched_record> fetched_;
  std::future<void> discovering_;
  std::atomic<bool> discovered_ = false;
  discovery discovery_;
  instant discover_at_;
};

}  // namespace eddy::kafka
