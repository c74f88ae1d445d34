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

struct record {
  std::string topic;
  std::optional<std::string> key;
  std::optional<std::int32_t> partition;
  header_list headers;
  std::shared_ptr<const payload> body;
  /// Whether its value is null, and not merely empty.
  bool tombstone = false;
  /// Since 1970. With 0, it is the time of sending.
  std::int64_t timestamp_ms = 0;

  /// Whether it is tried until it is stored, with later such records held back meanwhile.
  bool in_order = false;
  /// Once this is true, the record has little time left. It may then fail and yet be stored.
  std::shared_ptr<const std::atomic<bool>> revocation;

  /// No less than it takes up in a request.
  std::size_t size() const;
};

/// -1 leaves the choice to the broker.
struct topic_layout {
  std::int32_t partitions = -1;
  std::int32_t replication_factor = -1;
};

struct producer_settings {
  /// librdkafka's properties.
  named_values properties;
  bool round_robin = false;
  /// A topic that must exist for the producer to count as available.
  std::optional<std::string> topic;
  /// If set, topics that do not exist are created like this.
  std::optional<topic_layout> create_topics;
  /// Whether a topic that is missing or forbidden is the record's fault, so that no retry helps.
  bool bad_topic_refuses = false;
};

/// What any shard may know about a producer.
struct producer_status {
  std::atomic<bool> connected = false;
  std::atomic<bool> topic_missing = false;
  std::atomic<std::size_t> unacknowledged = 0;

  /// Why a record should not be sent now.
  std::optional<error> refusal() const;
};

/// A Kafka producer on one shard. Delivery reports wake that shard; nothing polls.
class producer : public std::enable_shared_from_this<producer> {
 public:
  /// Throws std::runtime_error if librdkafka refuses the settings.
  static std::shared_ptr<producer> start(producer_settings settings, const plugin::host& here,
                                         std::shared_ptr<producer_status> status);

  producer(producer_settings settings, const plugin::host& here,
           std::shared_ptr<producer_status> status);
  ~producer();

  /// Succeeds on the record's delivery report. Records keep their order within a partition.
  future<result<void>> send(record&& outgoing);

  class client;

 private:
  struct ticket;
  using tickets = std::list<ticket>;

  void connect();
  void hand_over();
  void hand_over_within(duration delay);
  void take_reports();
  void on_verdict(ticket& sent, result<void> verdict);
  void settle(ticket& sent, result<void> verdict);
  void give_up_revoked();
  void on_brokers(int reachable);
  void set_connected(bool connected);
  detached watch_cluster();
  detached ensure_topic(std::string name);

  producer_settings settings_;
  plugin::host host_;
  std::shared_ptr<producer_status> status_;
  std::shared_ptr<client> client_;

  /// One for each record that is held here or has been handed over.
  tickets tickets_;
  /// By order of arrival, which is where one that must be sent again goes back to.
  std::map<std::uint64_t, ticket*> held_;
  std::uint64_t arrivals_ = 0;
  std::size_t handed_over_ = 0;
  std::size_t in_order_handed_over_ = 0;
  /// How many records have been handed over since none was.
  std::size_t company_ = 0;
  instant resend_at_;
  net::timer hand_over_timer_;
  bool hand_over_due_ = false;
  net::timer revocation_timer_;
  bool revocation_check_due_ = false;
  /// Those that exist, or are being created.
  std::set<std::string> ensured_topics_;
  net::timer lost_timer_;
  bool any_broker_ = false;
  bool watching_ = false;
  bool client_failed_ = false;
  /// An outage raises an error at every attempt to reconnect.
  throttle warnings_{std::chrono::seconds{5}};
  metrics::meter queue_meter_;
  metrics::meter up_meter_;
};

}  // namespace eddy::kafka
