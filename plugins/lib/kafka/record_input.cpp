#include "plugins/lib/kafka/record_input.hpp"

#include <algorithm>
#include <limits>

#include "core/plugin/buffer_stage.hpp"
#include "core/plugin/lint.hpp"
#include "core/plugin/processor.hpp"
#include "core/runtime/delivery_policy.hpp"
#include "plugins/lib/callers/unanswered.hpp"
#include "plugins/lib/journal/progress_entry.hpp"
#include "plugins/lib/kafka/record_tracing.hpp"
#include "plugins/lib/kafka/request_reply.hpp"

namespace eddy::kafka {
namespace {

using namespace std::chrono_literals;

constexpr metrics::family kafka_dead_letters{"eddy_kafka_dead_letters_total",
                                             metrics::kind::counter,
                                             "Records copied to a `dead_letter_topic`."};

}  // namespace

void group_timing::describe(config::spec<group_timing>& spec) {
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
}

void record_input::describe(config::spec<record_input>& spec) {
  using self = record_input;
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
  spec.field("multi_header", &self::multi_header, "Makes each header a list of its values.");
  spec.field("debug", &self::debug, "Logs the protocol's steps, at level DEBUG.");
  spec.field("batching", &self::batching, batching::field::doc);
  spec.unsupported({"extract_tracing_map", "new_root_span_with_link"});

  spec.require("topics", "whole topics need a consumer_group; or name partitions, as topic:0-3",
               [](const self& k) { return k.topics.whole.empty() || !k.consumer_group.empty(); });
  spec.require("dead_letter_topic", topic_name_rule, [](const self& k) {
    return k.dead_letter_topic.empty() || is_topic_name(k.dead_letter_topic);
  });
  spec.require("dead_letter_topic", "is among the topics, so a failure would be read for ever",
               [](const self& k) { return !k.topics.includes_topic(k.dead_letter_topic); });
}

plugin::input_traits record_input::traits() const { return {.sets_any_key = true}; }

const plugin::input_health* record_input::health() const { return health_.get(); }

void record_input::resolve(const plugin::graph_node& here, plugin::graph_nodes /*all*/) const {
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

void record_input::lint(const plugin::graph_node& here, plugin::lint_context& found) const {
  set_aside_queue_.identify(here, found);
}

const plugin::output_plan* record_input::batcher() const { return batching.plan(); }

std::optional<plugin::input_plan> record_input::backlog() const {
  return set_aside_queue_.reader();
}

void record_input::open(const plugin::host& here) {
  // The limits apply to each partition, so a stuck partition leaves room for the others.
  constexpr std::size_t partition_bytes = std::size_t{8} << 20U;
  const reader_limits limits{
      checkpoint_limit + downstream_->held,
      downstream_->held == 0 ? partition_bytes : std::numeric_limits<std::size_t>::max(),
      std::min<duration>(10s, group.rebalance_timeout / 2)};
  stalled_ = std::make_shared<journal::backoff_count>(here.loop, on_backing_off);
  reader_ = std::make_shared<reader>(settings(), limits, health_, stalled_, here);
  reply_producer_ = std::make_shared<reply_producer>(properties(), here);
  dead_letters_ = here.meter(kafka_dead_letters);
}

std::size_t record_input::window() const {
  return 64 * std::max<std::size_t>(checkpoint_limit, 1024);
}

future<std::optional<batch>> record_input::read(std::shared_ptr<exchange> origin,
                                                const plugin::host& here) {
  const auto* record = co_await reader_->next(*origin);
  while (record != nullptr && reader_->is_culprit(*origin)) {
    co_await set_culprit_aside(origin, here);
    record = co_await reader_->next(*origin);
  }
  if (record == nullptr) co_return std::nullopt;
  if (const auto id = request_id_of(*record)) origin->id = *id;
  origin->on_failure.owner = failure_owner::input;
  // A request is not retried: a waiting caller prefers an error now to a reply after its
  // deadline.
  if (downstream_->is_worker && asks_for_reply(*record)) {
    origin->on_failure = {.retries = false, .owner = failure_owner::requester};
  }
  if (downstream_->fails_in_part && dead_letter_topic.empty()) {
    origin->entry = std::make_shared<journal::progress_entry>(nullptr);
  }
  batch one;
  one.push_back(message_of(*record, origin, *this));
  co_return one;
}

future<void> record_input::acknowledge(delivery job, outcome ended, const plugin::host& here) {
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

observe::attribute_list record_input::span_attributes(const message& read) const {
  return consumer_attributes(read.meta, consumer_group);
}

std::size_t record_input::backing_off() const { return stalled_->size(); }

void record_input::stop() { reader_->stop(); }

future<void> record_input::close(const plugin::host& /*here*/) { return reader_->close(); }

consumer_settings record_input::settings() const {
  consumer_settings made{properties(), topics, consumer_group, start_from_oldest};
  made.properties.insert(made.properties.end(),
                         {{"isolation.level", transaction_isolation_level},
                          {"auto.commit.interval.ms", milliseconds(commit_period)},
                          {"session.timeout.ms", milliseconds(group.session_timeout)},
                          {"heartbeat.interval.ms", milliseconds(group.heartbeat_interval)},
                          // librdkafka refuses a limit below the session's.
                          {"max.poll.interval.ms", milliseconds(std::max(group.rebalance_timeout,
                                                                         group.session_timeout))}});
  if (debug) made.properties.emplace_back("debug", "broker,security,consumer,cgrp,fetch");
  return made;
}

future<void> record_input::set_culprit_aside(const std::shared_ptr<exchange>& origin,
                                             const plugin::host& here) {
  delivery job{origin};
  job.messages.push_back(message_of(reader_->record_of(*origin), origin, *this));
  const error cause{fault::processing, "the record was in flight at three crashes in a row"};
  const journal::progress none;
  const bool done = co_await dead_letter(job, cause, none, here);
  reader_->finish(*origin, done);
}

future<bool> record_input::send_reply(const delivery& job, outcome ended,
                                      const plugin::host& here) {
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

future<bool> record_input::copy_to_topic(const exchange& origin, const error& cause,
                                         const plugin::host& here) {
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

future<bool> record_input::dead_letter(const delivery& job, const error& cause,
                                       const journal::progress& made, const plugin::host& here) {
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

}  // namespace eddy::kafka
