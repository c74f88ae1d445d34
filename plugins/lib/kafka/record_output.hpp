#pragma once

#include "bloblang/config.hpp"
#include "core/async/semaphore.hpp"
#include "core/plugin/output.hpp"
#include "plugins/lib/batching/policy.hpp"
#include "plugins/lib/kafka/connection_fields.hpp"
#include "plugins/lib/kafka/deferred_start.hpp"
#include "plugins/lib/kafka/producer_fields.hpp"
#include "plugins/lib/kafka/record_headers.hpp"
#include "plugins/lib/kafka/reply_listener.hpp"

namespace eddy::kafka {

/// What the `kafka`, `kafka_franz` and `redpanda` outputs are made of. They differ in their fields.
///
/// It produces a record for each message. With `propagate_response`, each record is a request, and
/// the delivery ends when a worker's reply arrives on `reply_topic`.
struct record_output : plugin::output, connection_fields, producer_fields, header_fields {
  bloblang::interpolation topic;
  bloblang::interpolation key;
  bloblang::interpolation partition;
  bloblang::interpolation timestamp;
  bloblang::interpolation timestamp_ms;
  std::optional<std::size_t> max_in_flight;
  batching::field batching;
  bool propagate_response = false;
  std::string reply_topic;
  /// What the config calls `max_msg_bytes`.
  std::string_view size_field = "max_msg_bytes";

  /// Declares the fields that all three have.
  static void describe(config::spec<record_output>& spec);

  const plugin::output_plan* batcher() const override;
  plugin::output_traits traits() const override;
  void lint(const plugin::graph_node& here, plugin::lint_context& found) const override;
  std::optional<error> refusal(const batch* messages) const override;
  std::string destination_of(const batch& messages, std::size_t index) const override;
  void open(const plugin::output_host& here) override;
  future<outcome> write(delivery job, const plugin::output_host& here) override;

 private:
  std::optional<std::string> check_reply_topic() const;
  void start_producer(named_values connection, const plugin::host& here);
  /// The settings are known to be good, so a failure is a lack of threads or descriptors.
  result<void> start_deferred_producer(const plugin::host& here);
  /// Sends all the records at once. Reports the result of `each`, or else the first failure.
  future<outcome> produce(std::vector<result<record>>& records, bool each) const;
  /// Sends all requests and joins their replies into one response. If any fails, returns the first
  /// failure alone.
  future<outcome> request_replies(std::vector<result<record>>& requests, const delivery& job);
  /// Produces one request record and waits for its reply.
  future<outcome> request_reply(record request, const message& original, const delivery& job);
  error too_large() const;
  /// Returns an error if the record is certain to exceed `max_msg_bytes`. This is cheap enough to
  /// call before every fan-out.
  std::optional<error> known_too_large(const batch& messages, std::size_t index) const;
  result<std::vector<result<record>>> records_of(const batch& messages, bool wants_reply) const;
  result<record> record_of(const batch& messages, std::size_t index, bool wants_reply) const;
  result<std::optional<std::string>> key_of(const batch& messages, std::size_t index) const;
  result<std::int64_t> time_of(const batch& messages, std::size_t index) const;
  result<std::optional<std::int32_t>> partition_of(const batch& messages, std::size_t index) const;

  static constexpr std::size_t max_waiting = 10'000;

  std::shared_ptr<producer_status> status = std::make_shared<producer_status>();
  std::shared_ptr<deferred_start> deferred = std::make_shared<deferred_start>();
  std::shared_ptr<kafka::producer> producer;
  std::shared_ptr<std::atomic<bool>> replies_readable = std::make_shared<std::atomic<bool>>(false);
  std::shared_ptr<reply_listener> replies;
  std::shared_ptr<semaphore> in_flight_limit;
};

}  // namespace eddy::kafka
