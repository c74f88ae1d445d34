#include <algorithm>
#include <limits>

#include "core/base/throttle.hpp"
#include "core/plugin/buffer_stage.hpp"
#include "core/plugin/input.hpp"
#include "core/plugin/lint.hpp"
#include "core/plugin/processor.hpp"
#include "core/plugin/registry.hpp"
#include "core/runtime/delivery_policy.hpp"
#include "plugins/lib/batching/policy.hpp"
#include "plugins/lib/callers/unanswered.hpp"
#include "plugins/lib/journal/progress_entry.hpp"
#include "plugins/lib/journal/queue.hpp"
#include "plugins/lib/kafka/connection_fields.hpp"
#include "plugins/lib/kafka/reader.hpp"
#include "plugins/lib/kafka/record_message.hpp"
#include "plugins/lib/kafka/reply_producer.hpp"
#include "plugins/lib/kafka/request_reply.hpp"

namespace eddy::inputs {
namespace {

using namespace std::chrono_literals;

constexpr metrics::family kafka_dead_letters{"eddy_kafka_dead_letters_total",
                                             metrics::kind::counter,
                                             "Records copied to a `dead_letter_topic`."};

struct group_timing {
  duration session_timeout = 10s;
  duration heartbeat_interval = 3s;
  duration rebalance_timeout = 60s;

  static void describe(config::spec<group_timing>& spec) {
    using self = group_timing;
    spec.field("session_timeout", &self::session_timeout,
               "How long the group waits for a member that has gone silent.")
        .min(duration{10ms})
        .max(duration{1h});
    spec.field("heartbeat_interval", &self::heartbeat_interval,
               "How often a member sends a heartbeat, and so how soon it learns of a rebalance.")
        .min(duration{1ms});
    spec.field("rebalance_timeout", &self::rebalance_timeout,
               "How long a rebalance waits for a member to give up its partitions.")
        .max(duration{24h});
    spec.require("heartbeat_interval", "must be shorter than session_timeout",
                 [](const self& g) { return g.heartbeat_interval < g.session_timeout; });
    spec.require("rebalance_timeout", "must be at least session_timeout",
                 [](const self& g) { return g.rebalance_timeout >= g.session_timeout; });
  }
};

/// What the input needs to know about the components after it.
struct downstream_info {
  /// Whether the pipeline sets a response, and so replies to requests. A pipeline that merely reads
  /// a request topic must not reply.
  bool is_worker = false;
  /// How many records batching may hold unacknowledged while it waits for more.
  std::size_t held = 0;
  /// Whether a record can fail although outputs have it, or have some of its parts.
  bool fails_in_part = false;
};

struct kafka_input final : plugin::source, kafka::connection_fields {
  kafka::topic_list topics;
  std::string consumer_group;
  bool start_from_oldest = true;
  std::size_t checkpoint_limit = 1024;
  duration commit_period = 1s;
  std::string transaction_isolation_level = "read_uncommitted";
  std::optional<duration> max_processing_period;
  group_timing group;
  std::optional<std::size_t> fetch_buffer_cap;
  bool multi_header = false;
  bool debug = false;
  std::string dead_letter_topic;
  batching::field batching;

  static void describe(plugin::spec<kafka_input>& spec) {
    using self = kafka_input;
    spec.name("kafka").summary(
        "[Reads topics](scaling.md), each partition in order. It commits a record's offset once "
        "that record and all earlier ones are acknowledged. It sets the record's headers as "
        "metadata, and `kafka_key`, `kafka_topic`, `kafka_partition`, `kafka_offset`, `kafka_lag`, "
        "`kafka_timestamp_unix`, `kafka_timestamp_unix_ms` and `kafka_tombstone_message`. If the "
        "pipeline sets responses, it replies to records that ask for a reply.");
    spec.include<kafka::connection_fields>();
    spec.field("topics", &self::topics,
               "Topics to share with the consumer group, or explicit partitions such as `orders:0` "
               "or `orders:0-3`. One item may list several.")
        .required();
    spec.field(
        "consumer_group", &self::consumer_group,
        "The consumer group that stores the offsets. It is optional with explicit partitions.");
    spec.field("start_from_oldest", &self::start_from_oldest,
               "Starts a partition without a committed offset at its oldest record. If false, it "
               "starts at the end.");
    spec.field("checkpoint_limit", &self::checkpoint_limit,
               "How far a partition is read past its first unacknowledged record.")
        .min(1)
        .max(1'000'000);
    spec.field("auto_replay_nacks", &self::retries_failures,
               "Retries a temporary failure until it succeeds. If false, the failure counts as "
               "permanent.");
    spec.field("dead_letter_topic", &self::dead_letter_topic,
               "The topic for records that fail permanently. If unset, they are set aside in the "
               "journal.");
    spec.field("commit_period", &self::commit_period,
               "How often offsets are committed, besides at a rebalance and at the end.")
        .min(duration{1ms})
        .max(duration{24h});
    spec.field("transaction_isolation_level", &self::transaction_isolation_level,
               "`read_committed` leaves out the records of open and aborted transactions.")
        .options({"read_uncommitted", "read_committed"});
    spec.field("group", &self::group, "Timeouts for membership of the consumer group.");
    spec.field("max_processing_period", &self::max_processing_period,
               "Ignored: slow processing never removes eddy from the group.");
    spec.field("fetch_buffer_cap", &self::fetch_buffer_cap,
               "Ignored: prefetching is limited in bytes.");
    spec.field("multi_header", &self::multi_header, "Makes each header a list of its values.");
    spec.field("debug", &self::debug, "Logs the protocol's steps, at level DEBUG.");
    spec.field("batching", &self::batching, batching::field::doc);
    spec.unsupported({"extract_tracing_map", "new_root_span_with_link"});

    spec.require("topics", "whole topics need a consumer_group; or name partitions, as topic:0-3",
                 [](const self& k) { return k.topics.whole.empty() || !k.consumer_group.empty(); });
    spec.require("dead_letter_topic", kafka::topic_name_rule, [](const self& k) {
      return k.dead_letter_topic.empty() || kafka::is_topic_name(k.dead_letter_topic);
    });
    spec.require("dead_letter_topic", "is among the topics, so a failure would be read for ever",
                 [](const self& k) { return !k.topics.includes_topic(k.dead_letter_topic); });
  }

  plugin::input_traits traits() const override { return {.sets_any_key = true}; }

  const plugin::input_health* health() const override { return health_.get(); }

  void resolve(const plugin::graph_node& here, plugin::graph_nodes /*all*/) const override {
    *downstream_ = {};
    for (const auto* node : here.downstream()) {
      downstream_->is_worker |= callers::sets_response(node);
      if (const auto* buffer_stage = node->as<plugin::buffer_stage>())
        downstream_->held += buffer_stage->max_held();
      const auto* step = node->as<plugin::processor>();
      const auto* sink = node->as<plugin::output>();
      downstream_->fails_in_part |= (step != nullptr && step->traits().splits) ||
                                    (sink != nullptr && !sink->children().empty());
    }
  }

  void lint(const plugin::graph_node& here, plugin::lint_context& found) const override {
    set_aside_queue_.identify(here, found);
  }

  const plugin::output_plan* batcher() const override { return batching.plan(); }

  std::optional<plugin::input_plan> backlog() const override { return set_aside_queue_.reader(); }

  void open(const plugin::host& here) override {
    // The limits apply to each partition, so a stuck partition leaves room for the others.
    constexpr std::size_t partition_bytes = std::size_t{8} << 20U;
    const kafka::reader_limits limits{
        checkpoint_limit + downstream_->held,
        downstream_->held == 0 ? partition_bytes : std::numeric_limits<std::size_t>::max(),
        std::min<duration>(10s, group.rebalance_timeout / 2)};
    stalled_ = std::make_shared<journal::backoff_count>(here.loop, on_backing_off);
    reader_ = std::make_shared<kafka::reader>(settings(), limits, health_, stalled_, here);
    reply_producer_ = std::make_shared<kafka::reply_producer>(properties(), here);
    dead_letters_ = here.meter(kafka_dead_letters);
  }

  std::size_t window() const override { return 64 * std::max<std::size_t>(checkpoint_limit, 1024); }

  future<std::optional<batch>> read(std::shared_ptr<exchange> origin,
                                    const plugin::host& here) override {
    const auto* record = co_await reader_->next(*origin);
    while (record != nullptr && reader_->is_culprit(*origin)) {
      co_await set_culprit_aside(origin, here);
      record = co_await reader_->next(*origin);
    }
    if (record == nullptr) co_return std::nullopt;
    if (const auto id = kafka::request_id_of(*record)) origin->id = *id;
    origin->on_failure.owner = failure_owner::input;
    // A request is not retried: a waiting caller prefers an error now to a reply after its
    // deadline.
    if (downstream_->is_worker && kafka::asks_for_reply(*record)) {
      origin->on_failure = {.retries = false, .owner = failure_owner::requester};
    }
    if (downstream_->fails_in_part && dead_letter_topic.empty()) {
      origin->entry = std::make_shared<journal::progress_entry>(nullptr);
    }
    batch one;
    one.push_back(kafka::message_of(*record, origin, multi_header));
    co_return one;
  }

  future<void> acknowledge(delivery job, outcome ended, const plugin::host& here) override {
    const auto& origin = *job.origin;
    const auto made = origin.entry ? static_cast<journal::progress_entry&>(*origin.entry).conclude()
                                   : journal::progress{};
    if (!origin.wants_response()) ended.answer.reset();
    bool done = true;
    if (origin.revoked() && ended.failed_outright() && !ended.failure->permanent()) {
      done = false;
    } else if (origin.wants_response()) {
      auto replying = send_reply(job, std::move(ended), here);
      done = co_await replying;
    } else if (ended.failure) {
      done = co_await dead_letter(job, *ended.failure, made, here);
    }
    reader_->finish(origin, done);
  }

  std::size_t backing_off() const override { return stalled_->size(); }

  void stop() override { reader_->stop(); }

  future<void> close(const plugin::host& /*here*/) override { return reader_->close(); }

 private:
  kafka::consumer_settings settings() const {
    kafka::consumer_settings made{properties(), topics, consumer_group, start_from_oldest};
    made.properties.insert(
        made.properties.end(),
        {{"isolation.level", transaction_isolation_level},
         {"auto.commit.interval.ms", kafka::milliseconds(commit_period)},
         {"session.timeout.ms", kafka::milliseconds(group.session_timeout)},
         {"heartbeat.interval.ms", kafka::milliseconds(group.heartbeat_interval)},
         {"max.poll.interval.ms", kafka::milliseconds(group.rebalance_timeout)}});
    if (debug) made.properties.emplace_back("debug", "broker,security,consumer,cgrp,fetch");
    return made;
  }

  future<void> set_culprit_aside(const std::shared_ptr<exchange>& origin,
                                 const plugin::host& here) {
    delivery job{origin};
    job.messages.push_back(kafka::message_of(reader_->record_of(*origin), origin, multi_header));
    const error cause{fault::processing, "the record was in flight at three crashes in a row"};
    const journal::progress none;
    const bool done = co_await dead_letter(job, cause, none, here);
    reader_->finish(*origin, done);
  }

  /// Sends the reply to a request record. Like `copy_to_topic` and `dead_letter`, returns true if
  /// the record's offset may be committed.
  future<bool> send_reply(const delivery& job, outcome ended, const plugin::host& here) {
    const auto& origin = *job.origin;
    const auto failure = ended.failed_outright() ? ended.failure : std::nullopt;
    auto replying = reply_producer_->reply(reader_->record_of(origin), std::move(ended), origin);
    const auto replied = co_await replying;
    if (!replied) {
      if (!replied.error().permanent()) co_return false;
      const error cause{fault::refused, "cannot reply: " + replied.error().summary};
      const journal::progress none;
      co_return co_await dead_letter(job, cause, none, here);
    }
    // The caller has the error, so this copy is only for diagnosis. There is no fallback to the
    // journal, which callers could otherwise fill.
    if (failure && failure->permanent()) co_await copy_to_topic(origin, *failure, here);
    co_return true;
  }

  future<bool> copy_to_topic(const exchange& origin, const error& cause, const plugin::host& here) {
    if (dead_letter_topic.empty()) co_return false;
    const auto& record = reader_->record_of(origin);
    const auto copied =
        co_await reply_producer_->dead_letter(dead_letter_topic, record, cause, origin);
    if (copied) dead_letters_.add();
    here.log(log::level::error,
             copied ? "moved a record to the dead letter topic"
                    : "cannot move a record to the dead letter topic",
             &origin,
             {{"topic", record.from->name.topic},
              {"partition", std::to_string(record.from->name.number)},
              {"offset", std::to_string(record.offset)},
              {"error", (copied ? cause : copied.error()).summary}});
    co_return copied.has_value();
  }

  /// Moves a failed record to the dead letter topic, or else sets it aside in the journal. Retries
  /// until that succeeds or the record is revoked.
  future<bool> dead_letter(const delivery& job, const error& cause, const journal::progress& made,
                           const plugin::host& here) {
    const auto& origin = *job.origin;
    const bool copied = co_await copy_to_topic(origin, cause, here);
    if (copied) co_return true;
    for (retry_timer timer{{100ms, 1s}}; !origin.revoked();) {
      auto keeping = set_aside_queue_.set_aside(job, cause, made, here);
      const auto kept = co_await keeping;
      if (kept) co_return true;
      if (log_throttle_.try_pass()) {
        here.log(log::level::error, "cannot set a record aside, so its partition waits", &origin,
                 {{"error", kept.error().summary}});
      }
      co_await timer.wait(here.loop, kept.error(), origin);
    }
    co_return false;
  }

  std::shared_ptr<downstream_info> downstream_ = std::make_shared<downstream_info>();
  std::shared_ptr<plugin::input_health> health_ = std::make_shared<plugin::input_health>();
  journal::queue set_aside_queue_;
  std::shared_ptr<journal::backoff_count> stalled_;
  std::shared_ptr<kafka::reader> reader_;
  std::shared_ptr<kafka::reply_producer> reply_producer_;
  metrics::meter dead_letters_;
  throttle log_throttle_{5s};
};

}  // namespace

void add_kafka(plugin::registry& registry) { registry.add<kafka_input>(); }

}  // namespace eddy::inputs
