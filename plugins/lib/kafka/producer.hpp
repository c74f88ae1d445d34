#pragma once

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
#include "core/message/payload.hpp"
#include "core/plugin/host.hpp"
#include "net/loop/event_loop.hpp"
#include "plugins/lib/kafka/header_list.hpp"

namespace eddy::kafka {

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
  /// wait meanwhile, so that an outage does not reorder them.
  bool in_order = false;
  /// Becomes true when the input revokes the message. `send` then fails unless the delivery report
  /// comes soon. Kafka may still store the record afterwards.
  std::shared_ptr<const std::atomic<bool>> revocation;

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
  bool round_robin = false;
  /// The topic of every record, if it is fixed. While it is missing, the producer is unavailable.
  std::optional<std::string> topic;
  /// If set, the producer creates missing topics with this layout.
  std::optional<topic_layout> create_topics;
  /// Whether a missing or forbidden topic is a permanent failure of the record.
  bool bad_topic_is_permanent = false;
};

/// The health of a producer. Any shard may read it, to refuse a request before sending it on.
struct producer_status {
  std::atomic<bool> connected = false;
  std::atomic<bool> topic_missing = false;
  std::atomic<std::size_t> unacknowledged = 0;

  /// Returns the reason to refuse new records now, or nothing if the producer can take them.
  std::optional<error> refusal() const;
};

/// Writes records to Kafka, and completes a future for each when its delivery report arrives.
///
/// A record passes through `send`, which queues it; `produce_queued`, which gives the queue to
/// librdkafka; and `on_delivery_report`, which completes the record or queues it again. All of this
/// runs on one shard. librdkafka wakes that shard when it has events, so no timer polls for them.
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

  /// Creates the librdkafka client, or replaces a client that had a fatal error.
  void connect();
  /// Gives librdkafka every queued record that may be sent now.
  void produce_queued();
  /// Schedules `produce_queued`, unless it is scheduled already.
  void produce_within(duration delay);
  /// Handles the waiting delivery reports and errors. Produces the queue if nothing is in flight.
  void poll_events();
  /// Completes the record, or queues it to be sent again.
  void on_delivery_report(pending_record& sent, result<void> report);
  /// Forgets the record, and resolves the future that `send` returned.
  void complete(pending_record& sent, result<void> report);
  /// Fails the revoked records whose delivery report has not come in time.
  void fail_revoked();
  void on_brokers_changed(int reachable);
  void set_connected(bool connected);
  /// Requests metadata until the cluster answers and the topic exists, and updates the status.
  detached probe_cluster();
  /// Creates the topic, unless this producer has already done so.
  detached ensure_topic(std::string name);

  producer_settings settings_;
  plugin::host host_;
  std::shared_ptr<producer_status> status_;
  std::shared_ptr<client> client_;

  /// Owns every record that is queued or in flight.
  pending_list pending_;
  /// The records not yet given to librdkafka, by sequence number. A record that must be sent again
  /// thus returns to its original position.
  std::map<std::uint64_t, pending_record*> queued_;
  std::uint64_t last_sequence_ = 0;
  /// The number of records given to librdkafka that have no delivery report yet.
  std::size_t in_flight_ = 0;
  std::size_t in_order_in_flight_ = 0;
  /// The number of records produced since `in_flight_` was last zero. They may have shared a batch.
  std::size_t produced_since_idle_ = 0;
  /// After a temporary failure, `in_order` records wait until this time.
  instant resend_at_;
  net::timer linger_timer_;
  bool linger_timer_armed_ = false;
  net::timer revocation_timer_;
  bool revocation_timer_armed_ = false;
  /// The topics that exist or are being created.
  std::set<std::string> ensured_topics_;
  net::timer disconnect_timer_;
  bool any_broker_up_ = false;
  bool probing_ = false;
  bool client_failed_ = false;
  /// Limits the log, because an outage raises an error at every attempt to reconnect.
  throttle warnings_{std::chrono::seconds{5}};
  metrics::meter queue_meter_;
  metrics::meter connected_meter_;
};

}  // namespace eddy::kafka
