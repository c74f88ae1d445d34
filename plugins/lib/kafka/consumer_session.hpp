#pragma once

#include <future>
#include <map>
#include <mutex>

#include "plugins/lib/kafka/consumer.hpp"
#include "plugins/lib/kafka/discovery.hpp"
#include "plugins/lib/kafka/library.hpp"

namespace eddy::kafka {

/// One librdkafka consumer handle, and the loop of the thread that serves it. Apart from `run` and
/// `await_end`, the public functions are for the shard, and do not block.
class consumer::session {
 public:
  explicit session(consumer_settings settings);

  /// Where events go. None is posted after a call with no `loop`.
  void tell_to(scheduler* loop, std::weak_ptr<consumer> owner);

  void store(const partition_name& name, std::int64_t offset);
  void release();
  void stop();
  /// Makes the thread look at what has changed.
  void wake();

  void run();
  void await_end() const { ended_.wait(false); }

 private:
  struct feed {
    std::shared_ptr<partition_assignment> shared;
    /// Only without a group.
    owned_topic topic;
    /// Unknown until a record or the end has been seen.
    std::optional<std::int64_t> next_offset;
    bool paused = false;
  };

  static void destroy_handle(rd_kafka_t* handle);
  static owned_list list_of(const partition_name& name, std::int64_t offset);

  void post(std::function<void(consumer&)> action);
  void report(std::string reason, bool fatal = false);
  void begin();
  void serve_events();
  void handle(rd_kafka_event_t* event);
  void receive(const rd_kafka_message_t& raw);
  void hand_over();
  void note_position(feed& in, std::int64_t offset);
  void note_end(feed& in, std::int64_t offset);
  void count_paused(std::int64_t count);
  void pause(feed& in);
  void resume(feed& in);
  feed& add_feed(const partition_name& name, std::size_t among);
  void read_alone(const partition_name& name, std::int64_t offset, std::size_t among);
  void assign(const rd_kafka_topic_partition_list_t& partitions);
  void try_assignment();
  bool start_new_partitions_at_end(rd_kafka_topic_partition_list_t& partitions);
  void announce_assignment();
  void unassign();
  void follow_topic();
  bool leave_group();
  void destroy();

  consumer_settings settings_;

  /// Guards the next four against the shard, which is their only user besides the thread.
  std::mutex mutex_;
  scheduler* loop_ = nullptr;
  std::weak_ptr<consumer> owner_;
  owned<rd_kafka_t, destroy_handle> handle_;
  owned_queue events_;

  std::atomic<bool> released_ = false;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> ended_ = false;

  std::map<partition_name, feed> feeds_;
  /// Partitions that were given to it, and wait for their offsets to be looked up.
  owned_list unassigned_;
  std::int64_t paused_ = 0;
  bool revoking_ = false;
  std::vector<fetched_record> fetched_;
  std::future<void> discovering_;
  std::atomic<bool> discovered_ = false;
  discovery discovery_;
  instant discover_at_;
};

}  // namespace eddy::kafka
