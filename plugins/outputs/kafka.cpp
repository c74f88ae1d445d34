#include <cmath>

#include <fmt/core.h>

#include "bloblang/config.hpp"
#include "core/async/semaphore.hpp"
#include "core/base/number_text.hpp"
#include "core/http/multipart.hpp"
#include "core/plugin/output.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/batching/policy.hpp"
#include "plugins/lib/kafka/connection_fields.hpp"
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

/// To librdkafka, 0 stands for the time of sending. An empty text asks for that too, and so does
/// Kafka's -1 for no time.
std::optional<std::int64_t> milliseconds_of(std::string_view text, double unit) {
  constexpr double year_10000 = 253'402'300'800'000;
  if (text.empty() || text == "-1") return 0;
  const auto milliseconds = std::round(number_from<double>(text).value_or(-1) * unit);
  if (milliseconds < 0 || milliseconds >= year_10000) return std::nullopt;
  return static_cast<std::int64_t>(milliseconds);
}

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
    spec.field("key", &self::key, "The key. Null or an empty string gives none.");
    spec.include<kafka::producer_fields>();
    spec.field("partition", &self::partition, "The partition, for `manual`.");
    spec.field("timestamp", &self::timestamp,
               "The record's time, in seconds since 1970. Unset, it is the time of sending.");
    spec.field(
        "timestamp_ms", &self::timestamp_ms,
        "The same in milliseconds. `${! @kafka_timestamp_unix_ms }` keeps a copied record's time.");
    spec.field("static_headers", &self::static_headers, "Headers for every record.");
    spec.field("metadata", &self::metadata, "Which keys stay out of the headers.");
    spec.field("max_in_flight", &self::max_in_flight, "Unacknowledged batches at once.").min(1);
    spec.field("batching", &kafka_output::batching, batching::field::doc);
    spec.field("propagate_response", &self::propagate_response,
               "Holds the caller until a worker [replies](scaling.md#request-reply), and gives it "
               "that reply.");
    spec.field("reply_topic", &self::reply_topic, "Where workers reply. Fronts can share one.");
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
    return {.once = true, .responds = propagate_response};
  }

  std::optional<error> refusal(const batch* messages) const override {
    for (std::size_t i = 0; messages != nullptr && i < messages->size(); ++i) {
      if (auto cause = known_too_large(*messages, i)) return cause;
    }
    if (propagate_response && !*hears_replies) {
      return error{fault::unavailable, "the reply topic cannot be read yet"};
    }
    return status->refusal();
  }

  void open(const plugin::output_host& here) override {
    producer = kafka::producer::start(
        settings(properties(), std::optional<std::string>{topic.constant()}), here, status);
    if (propagate_response) {
      replies =
          std::make_shared<kafka::reply_listener>(properties(), reply_topic, here, hears_replies);
    }
    if (max_in_flight) places = std::make_shared<semaphore>(*max_in_flight, max_waiting);
  }

  future<outcome> write(delivery job, const plugin::output_host& here) override {
    const bool asks = propagate_response && job.origin->wants_response();
    const bool reads = topic.reads_body() || key.reads_body() || partition.reads_body() ||
                       timestamp.reads_body() || timestamp_ms.reads_body();
    auto records = co_await compute(here.loop, reads && heavy(job.messages),
                                    [&] { return records_of(job.messages, asks); });
    if (!records) co_return outcome::failed(std::move(records.error()));
    // An input's records wait in the producer, which keeps their order through an outage.
    const bool in_order = job.persistent && job.origin->replays && !asks;
    if (auto cause = in_order ? std::nullopt : refusal(nullptr)) {
      co_return outcome::failed(std::move(*cause));
    }
    semaphore::permit place;
    if (places) {
      place = co_await places->acquire(here.loop);
      if (!place)
        co_return outcome::failed({fault::unavailable, "too many wait for max_in_flight"});
    }

    for (auto& one : *records) {
      one.in_order = in_order;
      one.revocation = job.origin->revocation;
    }
    if (asks) co_return co_await ask_all(*records, job);
    std::vector<future<result<void>>> reports;
    reports.reserve(records->size());
    for (auto& one : *records) reports.push_back(producer->send(std::move(one)));
    outcome ended;
    for (auto& report : reports) {
      auto stored = co_await report;
      if (!stored && !ended.failure) ended.failure = std::move(stored.error());
    }
    co_return ended;
  }

  /// Several replies make one response, unless one of them is a refusal, which then stands alone.
  future<outcome> ask_all(std::vector<kafka::record>& requests, const delivery& job) {
    std::vector<future<outcome>> asked;
    asked.reserve(requests.size());
    for (auto& one : requests)
      asked.push_back(ask(std::move(one), job.messages[asked.size()], job));
    outcome ended;
    for (auto& next : asked) {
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

  future<outcome> ask(kafka::record request, const message& about, const delivery& job) {
    // A worker that asks in its turn has no deadline of its own.
    const auto patience = timeout.value_or(job.origin->caller_waits() ? duration::max() : 30s);
    const auto id = kafka::correlation_id_of(request);
    // First, since the reply can come before the delivery report.
    auto expected = replies->expect(id, job.origin, from_now(patience));
    auto sending = producer->send(std::move(request));
    auto stored = co_await sending;
    if (!stored) replies->give_up(id, std::move(stored.error()));
    auto reply = co_await expected;
    if (!reply) co_return outcome::failed(std::move(reply.error()));
    co_return kafka::outcome_of(std::move(*reply), about);
  }

  error too_large() const {
    return {fault::too_large,
            fmt::format("the message is larger than Kafka's max_msg_bytes ({})", max_msg_bytes)};
  }

  /// Cheap enough to ask before every fan-out.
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

  result<std::vector<kafka::record>> records_of(const batch& messages, bool asks) const {
    std::vector<kafka::record> records;
    for (std::size_t i = 0; i < messages.size(); ++i) {
      auto name = topic.evaluate(messages, i);
      if (!name) return fail(std::move(name.error()));
      if (!is_topic_name(*name) || *name == reply_topic)
        return fail(fault::invalid, "the message gives no valid topic name");
      auto own_key = key_of(messages, i);
      if (!own_key) return fail(std::move(own_key.error()));
      const auto number = partition_of(messages, i);
      if (!number) return fail(number.error());
      const auto time = time_of(messages, i);
      if (!time) return fail(time.error());
      records.push_back({std::move(*name), std::move(*own_key), *number, headers_of(messages[i]),
                         messages[i].body(), kafka::is_tombstone(messages[i]), *time});
      if (asks) kafka::make_request(records.back(), reply_topic);
      if (records.back().size() > max_msg_bytes) return fail(too_large());
    }
    return records;
  }

  result<std::optional<std::string>> key_of(const batch& messages, std::size_t index) const {
    return key.evaluate_value(messages, index).map([](const value& made) {
      // Empty bytes are what `@kafka_key` holds for a record whose key is empty, and not null.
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
  std::shared_ptr<kafka::producer> producer;
  std::shared_ptr<std::atomic<bool>> hears_replies = std::make_shared<std::atomic<bool>>(false);
  std::shared_ptr<kafka::reply_listener> replies;
  std::shared_ptr<semaphore> places;
};

}  // namespace

void add_kafka(plugin::registry& registry) { registry.add<kafka_output>(); }

}  // namespace eddy::outputs
