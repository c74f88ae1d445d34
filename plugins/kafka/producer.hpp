#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/future.hpp"
#include "core/payload.hpp"
#include "core/plugin/host.hpp"
#include "net/event_loop.hpp"

namespace eddy::kafka {

struct record {
  std::string topic;
  std::string key;  ///< Empty for none.
  std::optional<std::int32_t> partition;
  named_values headers;
  std::shared_ptr<const payload> body;

  /// Whether it is tried until it is stored, with later such records held back meanwhile.
  bool in_order = false;

  /// No less than it takes up in a request.
  std::size_t size() const;
};

struct producer_settings {
  /// librdkafka's properties.
  named_values properties;
  bool round_robin = false;
  /// A topic that must exist for the producer to count as available.
  std::optional<std::string> topic;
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
  future<result<void>> send(record outgoing);

  class client;

 private:
  struct ticket;

  void connect();
  void hand_over();
  void hand_over_within(duration delay);
  void take_reports();
  void on_verdict(std::unique_ptr<ticket> sent, result<void> verdict);
  void settle(std::unique_ptr<ticket> sent, result<void> verdict);
  void on_brokers(int reachable);
  void set_connected(bool connected);
  detached watch_cluster();

  producer_settings settings_;
  plugin::host host_;
  std::shared_ptr<producer_status> status_;
  std::shared_ptr<client> client_;

  /// By order of arrival, which is where one that must be sent again goes back to.
  std::map<std::uint64_t, std::unique_ptr<ticket>> held_;
  std::uint64_t arrivals_ = 0;
  std::size_t handed_over_ = 0;
  std::size_t in_order_handed_over_ = 0;
  /// How many records have been handed over since none was.
  std::size_t company_ = 0;
  instant resend_at_;
  net::timer hand_over_timer_;
  bool hand_over_due_ = false;
  net::timer lost_timer_;
  bool any_broker_ = false;
  bool watching_ = false;
  bool client_failed_ = false;
  /// An outage raises an error at every attempt to reconnect.
  instant quiet_until_;
  metrics::meter queue_meter_;
  metrics::meter up_meter_;
};

}  // namespace eddy::kafka
