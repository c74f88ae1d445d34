#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/async/future.hpp"
#include "core/base/throttle.hpp"
#include "core/plugin/host.hpp"
#include "plugins/lib/kafka/fetched_record.hpp"
#include "plugins/lib/kafka/topics.hpp"

namespace eddy::kafka {

class cluster_health;
struct outage;

struct consumer_settings {
  /// librdkafka's properties.
  named_values properties;
  /// Without a `group`, a whole topic is read on all its partitions, starting at their current end.
  topic_list topics;
  std::string group;
  /// Whether a partition with no committed offset starts at its oldest record, or else at its end.
  bool from_oldest = true;
};

/// What a consumer tells its owner. Each is called on the consumer's shard.
struct consumer_events {
  /// The assignment has changed, and now has this many partitions.
  std::function<void(std::size_t partitions)> assigned;
  /// Records have been fetched, in order within each partition. Call `mark_consumed` for each.
  std::function<void(std::vector<fetched_record> records)> fetched;
  /// A rebalance revokes the whole assignment, and waits for `release`. If the assignment is
  /// `lost`, another member may already have the partitions.
  std::function<void(bool lost)> revoked;
  /// The partition has no records between those fetched so far and `offset`. The gap holds
  /// transaction markers, and aborted or removed records. Called only with a group.
  std::function<void(const std::shared_ptr<partition_assignment>& partition, std::int64_t offset)>
      skipped;
  /// Called at intervals, with the reason why the consumer cannot read, or with nothing if it can.
  /// It is optional, and is also called before `start`.
  std::function<void(const std::optional<std::string>& failure)> health;
};

/// The shard's side of a Kafka consumer. A `session` makes the blocking calls on its own thread.
class consumer : public std::enable_shared_from_this<consumer> {
 public:
  /// Throws std::runtime_error if librdkafka refuses the settings.
  consumer(consumer_settings settings, const plugin::host& here, consumer_events events);
  consumer(const consumer&) = delete;
  consumer& operator=(const consumer&) = delete;
  ~consumer();

  /// Joins the group, if there is one, and starts to fetch.
  void start();

  /// Frees the record's part of the read-ahead, which may resume a paused partition.
  void mark_consumed(const fetched_record& record);

  /// Stores `offset` for the next offset commit. Do not call this for a released assignment.
  void store_offset(const partition_assignment& partition, std::int64_t offset);

  /// Commits the stored offsets and gives up the whole assignment, so that the rebalance goes on.
  void release();

  /// Commits the stored offsets and leaves the group. Stops trying after a few seconds.
  future<void> close();

  class session;

 private:
  void report(const std::string& reason, bool fatal);
  /// Returns an outage if any of the topics cannot be read at all.
  std::optional<outage> find_outage() const;
  void on_cluster_update();

  plugin::host host_;
  consumer_events events_;
  topic_list topics_;
  std::shared_ptr<session> session_;
  std::shared_ptr<cluster_health> cluster_;
  /// Why the cluster last refused to let the consumer join or fetch. Empty once it has done so.
  std::string refusal_;
  metrics::meter paused_meter_;
  bool started_ = false;
  promise<void> closed_;
  /// Limits the log, because an outage raises an error at every attempt to reconnect.
  throttle warnings_{std::chrono::seconds{5}};
};

}  // namespace eddy::kafka
