#pragma once

#include "core/base/throttle.hpp"
#include "core/observe/recording.hpp"
#include "core/plugin/input.hpp"
#include "plugins/lib/batching/policy.hpp"
#include "plugins/lib/journal/queue.hpp"
#include "plugins/lib/kafka/connection_fields.hpp"
#include "plugins/lib/kafka/reader.hpp"
#include "plugins/lib/kafka/record_message.hpp"
#include "plugins/lib/kafka/reply_producer.hpp"

namespace eddy::kafka {

struct group_timing {
  duration session_timeout = std::chrono::seconds{10};
  duration heartbeat_interval = std::chrono::seconds{3};
  duration rebalance_timeout = std::chrono::seconds{60};

  static void describe(config::spec<group_timing>& spec);
};

/// What the `kafka`, `kafka_franz` and `redpanda` inputs are made of. They differ in their fields.
struct record_input : plugin::source, connection_fields, record_keys {
  topic_list topics;
  std::string consumer_group;
  bool start_from_oldest = true;
  std::size_t checkpoint_limit = 1024;
  duration commit_period = std::chrono::seconds{1};
  std::string transaction_isolation_level = "read_uncommitted";
  group_timing group;
  bool debug = false;
  std::string dead_letter_topic;
  batching::field batching;

  /// Declares the fields that all three have.
  static void describe(config::spec<record_input>& spec);

  plugin::input_traits traits() const override;
  const plugin::input_health* health() const override;
  void resolve(const plugin::graph_node& here, plugin::graph_nodes all) const override;
  void lint(const plugin::graph_node& here, plugin::lint_context& found) const override;
  const plugin::output_plan* batcher() const override;
  std::optional<plugin::input_plan> backlog() const override;
  void open(const plugin::host& here) override;
  std::size_t window() const override;
  future<std::optional<batch>> read(std::shared_ptr<exchange> origin,
                                    const plugin::host& here) override;
  future<void> acknowledge(delivery job, outcome ended, const plugin::host& here) override;
  observe::attribute_list span_attributes(const message& read) const override;
  std::size_t backing_off() const override;
  void stop() override;
  future<void> close(const plugin::host& here) override;

 private:
  /// What the input needs to know about the components after it.
  struct downstream_info {
    /// Whether the pipeline sets a response, and so replies to requests. A pipeline that merely
    /// reads a request topic must not reply.
    bool is_worker = false;
    /// How many records batching may hold unacknowledged while it waits for more.
    std::size_t held = 0;
    /// Whether a record can fail although outputs have it, or have some of its parts.
    bool fails_in_part = false;
  };

  consumer_settings settings() const;
  future<void> set_culprit_aside(const std::shared_ptr<exchange>& origin, const plugin::host& here);
  /// Sends the reply to a request record. Like `copy_to_topic` and `dead_letter`, returns true if
  /// the record's offset may be committed.
  future<bool> send_reply(const delivery& job, outcome ended, const plugin::host& here);
  future<bool> copy_to_topic(const exchange& origin, const error& cause, const plugin::host& here);
  /// Moves a failed record to the dead letter topic, or else sets it aside in the journal. Retries
  /// until that succeeds or the record is revoked.
  future<bool> dead_letter(const delivery& job, const error& cause, const journal::progress& made,
                           const plugin::host& here);

  std::shared_ptr<downstream_info> downstream_ = std::make_shared<downstream_info>();
  std::shared_ptr<plugin::input_health> health_ = std::make_shared<plugin::input_health>();
  journal::queue set_aside_queue_;
  std::shared_ptr<journal::backoff_count> stalled_;
  std::shared_ptr<reader> reader_;
  std::shared_ptr<reply_producer> reply_producer_;
  metrics::meter dead_letters_;
  throttle log_throttle_{std::chrono::seconds{5}};
};

}  // namespace eddy::kafka
