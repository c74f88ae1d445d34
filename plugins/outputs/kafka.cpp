#include <cmath>

#include <fmt/core.h>

#include "bloblang/batch_memo.hpp"
#include "bloblang/config.hpp"
#include "core/async/semaphore.hpp"
#include "core/base/number_text.hpp"
#include "core/http/multipart.hpp"
#include "core/plugin/output.hpp"
#include "core/plugin/registry.hpp"
#include "core/runtime/delivery_policy.hpp"
#include "plugins/lib/batching/policy.hpp"
#include "plugins/lib/kafka/connection_fields.hpp"
#include "plugins/lib/kafka/deferred_start.hpp"
#include "plugins/lib/kafka/producer_fields.hpp"
#include "plugins/lib/kafka/record_headers.hpp"
#include "plugins/lib/kafka/reply_listener.hpp"
#include "plugins/lib/kafka/request_reply.hpp"

namespace eddy::outputs {
namespace {

using namespace std::chrono_literals;

using kafka::is_topic_name;

constexpr const char* time_rule =
    "expected a time after 1970 and before the year 10000, as a number";

/// Parses a record timestamp and multiplies it by `unit` to get milliseconds. Returns nullopt if it
/// is invalid. Empty text and Kafka's -1 ("no timestamp") give 0, for which librdkafka uses the
/// time of sending.
std::optional<std::int64_t> milliseconds_of(std::string_view text, double unit) {
  constexpr double year_10000 = 253'402'300'800'000;
  if (text.empty() || text == "-1") return 0;
  const auto milliseconds = std::round(number_from<double>(text).value_or(-1) * unit);
  if (milliseconds < 0 || milliseconds >= year_10000) return std::nullopt;
  return static_cast<std::int64_t>(milliseconds);
}

/// Produces a record for each message. With `propagate_response`, each record is a request, and the
/// delivery ends when a worker's reply arrives on `reply_topic`.
struct kafka_output final : plugin::output,
                            kafka::connection_fields,
                            kafka::producer_fields,
                            kafka::header_fields {
  bloblang::interpolation topic;
  bloblang::interpolation key;
  bloblang::interpolation partition;
  bloblang::interpolation timestamp;
  bloblang::interpolation timestamp_ms;
  std::optional<std::size_t> max_in_flight;
  batching::field batching;
  bool propagate_response = false;
  std::string reply_topic;

  static void describe(plugin::spec<kafka_output>& spec) {
    using self = kafka_output;
    spec.name("kafka").summary(
        "Writes a record for each message, and acknowledges it when all in-sync replicas have it. "
        "Metadata becomes headers, except for credentials, query values and cookies. The header "
        "`eddy_request_id` is added. [Tombstones, nulls and repeats](metadata.md#kafka-records) "
        "are kept.");
    spec.include<kafka::connection_fields>();
    spec.field("topic", &self::topic, "The topic.").required().not_empty();
    spec.field("key", &self::key, "The record's key. Null or an empty string means no key.");
    spec.include<kafka::producer_fields>();
    spec.field("partition", &self::partition, "The partition number, for `partitioner: manual`.");
    spec.field(
        "timestamp", &self::timestamp,
        "The record's timestamp, in seconds since 1970. The default is the time of sending.");
    spec.field("timestamp_ms", &self::timestamp_ms,
               "The record's timestamp, in milliseconds since 1970. `${! @kafka_timestamp_unix_ms "
               "}` keeps the timestamp of a record read from Kafka.");
    spec.field("static_headers", &self::static_headers, "Headers for every record.");
    spec.field("metadata", &self::metadata, "The metadata keys to leave out of the headers.");
    spec.field("max_in_flight", &self::max_in_flight,
               "The most batches that may be unacknowledged at once.")
        .min(1);
    spec.field("batching", &kafka_output::batching, batching::field::doc);
    spec.field("propagate_response", &self::propagate_response,
               "Makes the caller wait until a worker [replies](scaling.md#request-reply), and "
               "returns that reply as the response.");
    spec.field("reply_topic", &self::reply_topic,
               "The topic that workers reply on. Several front instances can share it.");
    spec.unsupported({"inject_tracing_map"});

    spec.require("topic", kafka::topic_name_rule,
                 [](const self& k) { return is_topic_name(k.topic.constant().value_or("any")); });
    spec.require("timestamp_ms", "set either timestamp or timestamp_ms", [](const self& k) {
      return k.timestamp.constant() == "" || k.timestamp_ms.constant() == "";
    });
    spec.require("timestamp", time_rule, [](const self& k) {
      return milliseconds_of(k.timestamp.constant().value_or(""), 1000).has_value();
    });
    spec.require("timestamp_ms", time_rule, [](const self& k) {
      return milliseconds_of(k.timestamp_ms.constant().value_or(""), 1).has_value();
    });
    spec.check("reply_topic", &self::check_reply_topic);
    spec.require("partition", "goes together with partitioner: manual", [](const self& k) {
      return (k.partitioner == "manual") == (k.partition.constant() != "");
    });
  }

  std::optional<std::string> check_reply_topic() const {
    if (propagate_response == reply_topic.empty()) {
      return "propagate_response: true and a reply_topic go together";
    }
    if (reply_topic.empty()) return std::nullopt;
    if (!is_topic_name(reply_topic)) return kafka::topic_name_rule;
    if (topic.constant() == reply_topic)
      return "must differ from topic, or a request answers itself";
    return std::nullopt;
  }

  const plugin::output_plan* batcher() const override { return batching.plan(); }

  plugin::output_traits traits() const override {
    return {.once = true, .responds = propagate_response, .opens_on_demand = bool{*deferred}};
  }

  void lint(const plugin::graph_node& here, plugin::lint_context& found) const override {
    if (!propagate_response) deferred->add_place(here, found, *this, *this);
  }

  std::optional<error> refusal(const batch* messages) const override {
    for (std::size_t i = 0; messages != nullptr && i < messages->size(); ++i) {
      if (auto cause = known_too_large(*messages, i)) return cause;
    }
    if (propagate_response && !*replies_readable) {
      return error{fault::unavailable, "the reply topic cannot be read yet"};
    }
    return deferred->connecting() ? std::nullopt : status->refusal();
  }

  std::string destination_of(const batch& messages, std::size_t index) const override {
    return topic.constant() ? std::string{} : topic.evaluate(messages, index).value_or("");
  }

  void open(const plugin::output_host& here) override {
    if (!*deferred) start_producer(properties(), here);
    if (propagate_response) {
      replies = std::make_shared<kafka::reply_listener>(properties(), reply_topic, here,
                                                        replies_readable);
    }
    if (max_in_flight) in_flight_limit = std::make_shared<semaphore>(*max_in_flight, max_waiting);
  }

  void start_producer(named_values connection, const plugin::host& here) {
    producer = kafka::producer::start(
        settings(std::move(connection), std::optional<std::string>{topic.constant()}), here,
        status);
  }

  /// The settings are known to be good, so a failure is a lack of threads or descriptors.
  result<void> start_deferred_producer(const plugin::host& here) {
    try {
      start_producer(deferred->connection(), here);
    } catch (const std::runtime_error& thrown) {
      return fail(fault::unavailable, thrown.what());
    }
    deferred->mark_started();
    return {};
  }

  future<outcome> write(delivery job, const plugin::output_host& here) override {
    if (auto started = producer ? result<void>{} : start_deferred_producer(here); !started) {
      co_return outcome::failed(std::move(started.error()));
    }
    const bool wants_reply = propagate_response && job.origin->wants_response();
    const bool reads = topic.reads_body() || key.reads_body() || partition.reads_body() ||
                       timestamp.reads_body() || timestamp_ms.reads_body();
    const bool each = job.origin->fails_by_message() && !wants_reply;
    std::shared_ptr<const fair_budget::reservation> records_memory;
    auto made = co_await compute(here.loop, reads && heavy(job.messages), [&] {
      value_meter meter{job.messages.front().meta};
      auto all = meter.watch([&] { return records_of(job.messages, wants_reply); });
      records_memory = meter.remainder();
      return all;
    });
    if (!made) co_return outcome::failed(std::move(made.error()));
    auto& records = *made;
    const auto bad = std::ranges::find(records, false, &result<kafka::record>::has_value);
    if (bad != records.end() && !each) co_return outcome::failed(std::move(bad->error()));
    // Records that have an order wait in the producer, which keeps it through an outage. Other
    // records fail at once while Kafka is known to be down.
    const bool in_order = each && host_retries(job) && !job.origin->unordered();
    if (auto cause = in_order ? std::nullopt : refusal(nullptr)) {
      co_return outcome::failed(std::move(*cause));
    }
    semaphore::permit permit;
    if (in_flight_limit) {
      permit = co_await in_flight_limit->acquire(here.loop);
      if (!permit)
        co_return outcome::failed({fault::unavailable, "too many wait for max_in_flight"});
    }

    for (auto& one : records) {
      if (!one) continue;
      one->in_order = in_order;
      one->revocation = job.origin->revocation;
      if (in_order) one->entry = job.origin->entry;
    }
    auto sending = wants_reply ? request_replies(records, job) : produce(records, each);
    co_return co_await sending;
  }

  /// Sends all the records at once. Reports the result of `each`, or else the first failure.
  future<outcome> produce(std::vector<result<kafka::record>>& records, bool each) const {
    std::vector<future<result<void>>> reports;
    reports.reserve(records.size());
    for (auto& one : records) {
      reports.push_back(one ? producer->send(std::move(*one))
                            : ready_future<result<void>>(fail(std::move(one.error()))));
    }
    message_failures failures;
    std::optional<error> first;
    for (std::size_t i = 0; i < reports.size(); ++i) {
      auto stored = co_await reports[i];
      if (stored) continue;
      if (!first) first = stored.error();
      failures.resize(reports.size());
      failures[i] = std::make_shared<error>(std::move(stored.error()));
    }
    co_return each ? outcome::of_each(std::move(failures)) : outcome{std::move(first)};
  }

  /// Sends all requests and joins their replies into one response. If any fails, returns the first
  /// failure alone.
  future<outcome> request_replies(std::vector<result<kafka::record>>& requests,
                                  const delivery& job) {
    std::vector<future<outcome>> pending;
    pending.reserve(requests.size());
    for (auto& one : requests)
      pending.push_back(request_reply(std::move(*one), job.messages[pending.size()], job));
    outcome ended;
    for (auto& next : pending) {
      auto own = co_await next;
      if (ended.failure) continue;
      if (own.failure) {
        ended = std::move(own);
      } else {
        extend(ended.answer, std::move(own.answer));
      }
    }
    co_return ended;
  }

  /// Produces one request record and waits for its reply.
  future<outcome> request_reply(kafka::record request, const message& original,
                                const delivery& job) {
    // The exchange's deadline bounds the wait of an HTTP caller. A worker that sends a request
    // itself has no deadline, so it needs a default.
    const auto reply_timeout = timeout.value_or(job.origin->caller_waits() ? duration::max() : 30s);
    const auto id = kafka::correlation_id_of(request);
    // Register before sending, because the reply can arrive before the delivery report.
    auto expected = replies->expect(id, job.origin, from_now(reply_timeout));
    auto sending = producer->send(std::move(request));
    auto stored = co_await sending;
    if (!stored) replies->cancel(id, std::move(stored.error()));
    auto reply = co_await expected;
    if (!reply) co_return outcome::failed(std::move(reply.error()));
    co_return kafka::outcome_of(std::move(*reply), original);
  }

  error too_large() const {
    return {fault::too_large,
            fmt::format("the message is larger than Kafka's max_msg_bytes ({})", max_msg_bytes)};
  }

  /// Returns an error if the record is certain to exceed `max_msg_bytes`. This is cheap enough to
  /// call before every fan-out.
  std::optional<error> known_too_large(const batch& messages, std::size_t index) const {
    const auto& one = messages[index];
    if (one.streams() || multipart::is_unsplit(one)) return std::nullopt;
    const auto body = one.body()->bytes.size();
    if (body + 3 * one.meta.policy().limits.max_header_bytes < max_msg_bytes) return std::nullopt;
    if (kafka::is_tombstone(one)) return std::nullopt;
    kafka::record sized{.headers = headers_of(one), .body = one.body()};
    if (!key.reads_body()) sized.key = key_of(messages, index).value_or(std::nullopt);
    return sized.size() > max_msg_bytes ? std::optional{too_large()} : std::nullopt;
  }

  result<std::vector<result<kafka::record>>> records_of(const batch& messages,
                                                        bool wants_reply) const {
    const bloblang::batch_memo memo;
    std::vector<result<kafka::record>> records;
    records.reserve(messages.size());
    for (std::size_t i = 0; i < messages.size(); ++i) {
      const auto& added = records.emplace_back(record_of(messages, i, wants_reply));
      if (!added) continue;
      // Messages share their metadata, but each record copies it, and librdkafka does so again.
      for (const auto& header : added->headers) {
        const auto& [label, content] = header;
        value_meter::add(sizeof(header) + 2 * (label.size() + (content ? content->size() : 0)));
      }
    }
    return records;
  }

  result<kafka::record> record_of(const batch& messages, std::size_t index,
                                  bool wants_reply) const {
    auto name = topic.evaluate(messages, index);
    if (!name) return fail(std::move(name.error()));
    if (!is_topic_name(*name) || *name == reply_topic)
      return fail(fault::invalid, "the message gives no valid topic name");
    auto own_key = key_of(messages, index);
    if (!own_key) return fail(std::move(own_key.error()));
    const auto number = partition_of(messages, index);
    if (!number) return fail(number.error());
    const auto time = time_of(messages, index);
    if (!time) return fail(time.error());
    const auto& one = messages[index];
    kafka::record made{std::move(*name), std::move(*own_key),      *number, headers_of(one),
                       one.body(),       kafka::is_tombstone(one), *time};
    if (wants_reply) kafka::make_request(made, reply_topic);
    if (made.size() > max_msg_bytes) return fail(too_large());
    return made;
  }

  result<std::optional<std::string>> key_of(const batch& messages, std::size_t index) const {
    return key.evaluate_value(messages, index).map([](const value& made) {
      // Empty bytes stay a key, because `@kafka_key` holds them for an empty, non-null key.
      const bool none = made.is_null() || (made.is_string() && made.text().empty());
      return none ? std::nullopt : std::optional{to_text(made)};
    });
  }

  result<std::int64_t> time_of(const batch& messages, std::size_t index) const {
    const bool in_seconds = timestamp.constant() != "";
    const auto text = (in_seconds ? timestamp : timestamp_ms).evaluate(messages, index);
    if (!text) return fail(text.error());
    const auto milliseconds = milliseconds_of(*text, in_seconds ? 1000 : 1);
    if (!milliseconds)
      return fail(fault::invalid,
                  fmt::format("the message gives no valid timestamp: {}", time_rule));
    return *milliseconds;
  }

  result<std::optional<std::int32_t>> partition_of(const batch& messages, std::size_t index) const {
    if (partitioner != "manual") return std::nullopt;
    const auto text = partition.evaluate(messages, index);
    if (!text) return fail(text.error());
    const auto number = number_from<std::int32_t>(*text).value_or(-1);
    if (number < 0) {
      return fail(fault::invalid, "the message gives no valid partition number");
    }
    return number;
  }

  static constexpr std::size_t max_waiting = 10'000;

  std::shared_ptr<kafka::producer_status> status = std::make_shared<kafka::producer_status>();
  std::shared_ptr<kafka::deferred_start> deferred = std::make_shared<kafka::deferred_start>();
  std::shared_ptr<kafka::producer> producer;
  std::shared_ptr<std::atomic<bool>> replies_readable = std::make_shared<std::atomic<bool>>(false);
  std::shared_ptr<kafka::reply_listener> replies;
  std::shared_ptr<semaphore> in_flight_limit;
};

}  // namespace

void add_kafka(plugin::registry& registry) { registry.add<kafka_output>(); }

}  // namespace eddy::outputs
