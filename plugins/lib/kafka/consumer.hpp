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

struct consumer_settings {
  /// librdkafka's properties.
  named_values properties;
  /// Without a `group`, a whole topic is followed from its present end, on all its partitions.
  topic_list topics;
  std::string group;
  /// Where a partition starts that has no committed offset.
  bool from_oldest = true;
};

/// Called on the consumer's shard.
struct consumer_events {
  /// With the number of partitions that it now has.
  std::function<void(std::size_t partitions)> assigned;
  /// The records of each partition are in order, and each must be `taken`.
  std::function<void(std::vector<fetched_record> records)> fetched;
  /// The group wants all partitions back, and waits for `release`. If they are `lost`, another
  /// member may have them already.
  std::function<void(bool lost)> revoked;
  /// After the records fetched so far, a partition has none before `offset`. The offsets between
  /// are those of transaction markers, and of aborted or removed records. Only with a group.
  std::function<void(const std::shared_ptr<partition_assignment>& partition, std::int64_t offset)>
      skipped;
};

/// A Kafka consumer, as one shard uses it. A thread of its own makes the calls that block.
class consumer : public std::enable_shared_from_this<consumer> {
 public:
  /// Throws std::runtime_error if librdkafka refuses the settings.
  consumer(consumer_settings settings, const plugin::host& here, consumer_events events);
  consumer(const consumer&) = delete;
  consumer& operator=(const consumer&) = delete;
  ~consumer();

  /// Until this, it joins no group and reads nothing.
  void start();

  /// The record no longer waits, which makes room for more.
  void taken(const fetched_record& record);

  /// Everything before `offset` may be committed. Not for a claim that has been released.
  void store(const partition_assignment& partition, std::int64_t offset);

  /// Commits what is stored, and gives up every claim.
  void release();

  /// Commits what is stored and leaves the group, or gives up on that after a few seconds.
  future<void> close();

  class session;

 private:
  void report(const std::string& reason, bool fatal);

  plugin::host host_;
  consumer_events events_;
  std::shared_ptr<session> session_;
  metrics::meter paused_meter_;
  bool started_ = false;
  promise<void> closed_;
  /// An outage raises an error at every attempt to reconnect.
  throttle warnings_{std::chrono::seconds{5}};
};

}  // namespace eddy::kafka
