#pragma once

#include <array>
#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/async/future.hpp"
#include "core/base/throttle.hpp"
#include "core/message/backlog_entry.hpp"
#include "core/message/payload.hpp"
#include "core/plugin/host.hpp"
#include "net/loop/event_loop.hpp"
#include "plugins/lib/kafka/header_list.hpp"
#include "plugins/lib/kafka/partitioner.hpp"
#include "plugins/lib/kafka/topics.hpp"

namespace eddy::kafka {

class cluster_health;

/// A record to produce, with the options for its delivery.
struct record {
  std::string topic;
  std::optional<std::string> key;
  std::optional<std::int32_t> partition;
  header_list headers;
  std::shared_ptr<const payload> body;
  /// Whether the value is null, which Kafka tells apart from an empty value.
  bool tombstone = false;
  /// Milliseconds since 1970. Zero means the time of sending.
  std::int64_t timestamp_ms = 0;

  /// Whether the producer retries the record after a temporary failure. Later `in_order` records
  /// of its partition wait meanwhile, so that an outage does not reorder them.
  bool in_order = false;
  /// Becomes true when the input revokes the message. `send` then fails unless the delivery report
  /// comes soon. Kafka may still store the record afterwards.
  std::shared_ptr<const std::atomic<bool>> revocation;
  /// For an `in_order` record: what to tell while its partition is down. May be null.
  std::shared_ptr<backlog_entry> entry;

  /// Returns an upper bound on the bytes that the record takes in a produce request.
  std::size_t size() const;
};

/// The shape of a topic to create. -1 means the broker's default.
struct topic_layout {
  std::int32_t partitions = -1;
  std::int32_t replication_factor = -1;
};

struct producer_settings {
  /// librdkafka's properties.
  named_values properties;
  partitioning method = partitioning::murmur2_hash;
  /// The topic of every record, if it is fixed. While it is missing, the producer is unavailable.
  std::optional<std::string> topic;
  /// If set, the producer creates missing topics with this layout.
  std::optional<topic_layout> create_topics;
  /// Whether a forbidden topic is a permanent failure of the record. A missing topic always is,
  /// unless it is fixed or the producer creates it.
  bool bad_topic_is_permanent = false;
  /// The most that librdkafka puts in one batch.
  std::size_t max_batch_bytes = 1'000'000;
};

/// The health of a producer. Any shard may read it, to refuse a request before sending it on.
struct producer_status {
  std::atomic<bool> connected = false;
  /// Whether the fixed topic is missing, or has no partition that is available.
  std::atomic<bool> topic_unwritable = false;
  std::atomic<std::size_t> unacknowledged = 0;
  /// The unacknowledged records whose partition is down. They leave room for the others.
  std::atomic<std::size_t> stalled = 0;

  /// Returns the reason to refuse new records now, or nothing if the producer can take them.
  std::optional<error> refusal() const;
};

/// Writes records to Kafka, and completes a future for each when its delivery report arrives.
///
/// A record passes through `send`, which queues it; `produce_queued`, which gives the queue to
/// librdkafka; and `on_delivery_report`, which completes the record or queues it again. All of this
/// runs on one shard. librdkafka wakes that shard when it has events, so no timer polls for them.
///
/// Each partition has its own queue. While a partition is down, its `in_order` records wait there
/// and its other records fail, so it holds up no other partition.
class producer : public std::enable_shared_from_this<producer> {
 public:
  /// Creates a producer and starts to connect. Throws std::runtime_error if librdkafka refuses the
  /// settings.
  static std::shared_ptr<producer> start(producer_settings settings, const plugin::host& here,
                                         std::shared_ptr<producer_status> status);

  producer(producer_settings settings, const plugin::host& here,
           std::shared_ptr<producer_status> status);
  ~producer();

  /// Sends a record. The future succeeds once Kafka has acknowledged the record. Records keep their
  /// order within a partition.
  future<result<void>> send(record&& outgoing);

  class client;

 private:
  struct pending_record;
  using pending_list = std::list<pending_record>;
  /// By sequence number. A record that must be sent again thus returns to its original position.
  using record_queue = std::map<std::uint64_t, pending_record*>;
  using failures = std::vector<std::pair<pending_record*, error>>;

  struct partition_queue {
    /// The records not yet given to librdkafka: the others, and those that are `in_order`.
    std::array<record_queue, 2> queued;
    /// The number of records given to librdkafka that have no delivery report yet.
    std::size_t in_flight = 0;
    std::size_t in_order_in_flight = 0;
    /// The number of records produced since `in_flight` was zero. They may have shared a batch.
    std::size_t produced_since_idle = 0;
    /// Whether the record in flight must stay alone in its batch.
    bool isolating = false;
    /// Whether the partition is down, so that no record waits for those in flight here.
    bool stalled = false;
    /// After a temporary failure, `in_order` records wait until this time.
    instant resend_at;
    /// When its records last had their turn.
    instant produced_at;

    std::size_t waiting() const { return queued[0].size() + queued[1].size(); }
  };
  /// Partition -1 holds a topic's records for which no partition can be chosen yet.
  using queue_map = std::map<partition_name, partition_queue>;

  /// Why a record cannot be produced now. It waits until `fail_at`, in case that passes.
  struct obstacle {
    error cause;
    instant fail_at;
  };

  /// Creates the librdkafka client, or replaces a client that had a fatal error.
  void connect();
  std::optional<std::int32_t> choose_partition(const record& outgoing);
  void enqueue(pending_record& waiting, std::int32_t partition);
  /// Gives librdkafka every queued record that may be sent now, and fails those that cannot wait.
  void produce_queued();
  /// Moves each record that may go to any partition out of a queue whose partition is not
  /// available.
  void repartition(const partition_name& name, record_queue& records);
  void produce_from(queue_map::iterator queue, bool in_order, failures& failed);
  /// Returns what keeps a record queued at `queued_at` from being produced. Requests metadata if
  /// that may help.
  std::optional<obstacle> obstacle_of(const partition_name& name, instant queued_at) const;
  /// Returns how long records wait while others are in flight.
  duration linger() const;
  /// Runs `produce_queued` once the shard has done what is ready, so that requests which arrived
  /// together share a round trip.
  void produce_soon();
  /// Schedules `produce_queued`, unless it is scheduled already.
  void produce_within(duration delay);
  /// Handles the waiting delivery reports and errors. Produces the queue if nothing is in flight.
  void poll_events();
  void log_resend(partition_queue& queue, const error& cause);
  /// Completes the record, or queues it to be sent again.
  void on_delivery_report(pending_record& sent, result<void> report);
  /// Forgets the record, and resolves the future that `send` returned.
  void complete(pending_record& sent, result<void> report);
  /// Fails the revoked records whose delivery report has not come in time.
  void fail_revoked();
  void on_cluster_update();
  void update_status();
  /// Marks the queues whose partition is down, and fails the records that they have in flight.
  void fail_stalled();
  /// Tells the entries of the records that wait for a partition that is down, once a second.
  void report_stalled();

  /// Creates the topic, unless this producer has already done so.
  detached ensure_topic(std::string name);

  producer_settings settings_;
  plugin::host host_;
  std::shared_ptr<producer_status> status_;
  std::shared_ptr<client> client_;
  std::shared_ptr<cluster_health> cluster_;
  partition_chooser chooser_;

  /// Owns every record that is queued or in flight.
  pending_list pending_;
  /// Only the partitions that have records.
  queue_map queues_;
  std::uint64_t last_sequence_ = 0;
  /// The number of records in flight, apart from those in stalled queues.
  std::size_t in_flight_ = 0;
  /// How long the latest acknowledgement took.
  duration round_trip_{};
  bool produce_posted_ = false;
  net::timer linger_timer_;
  bool linger_timer_armed_ = false;
  net::timer revocation_timer_;
  bool revocation_timer_armed_ = false;
  net::timer stall_timer_;
  bool stall_timer_armed_ = false;
  /// The topics that exist or are being created.
  std::set<std::string> ensured_topics_;
  bool logged_unwritable_ = false;
  bool client_failed_ = false;
  /// Limits the log, because an outage raises an error at every attempt to reconnect.
  throttle warnings_{std::chrono::seconds{5}};
  metrics::meter queue_meter_;
  metrics::meter connected_meter_;
};

}  // namespace eddy::kafka
