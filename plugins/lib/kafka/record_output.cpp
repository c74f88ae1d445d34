#include "plugins/lib/kafka/record_output.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "bloblang/batch_memo.hpp"
#include "core/base/number_text.hpp"
#include "core/http/multipart.hpp"
#include "core/runtime/delivery_policy.hpp"
#include "plugins/lib/kafka/record_tracing.hpp"
#include "plugins/lib/kafka/request_reply.hpp"

namespace eddy::kafka {
namespace {

using namespace std::chrono_literals;

constexpr const char* time_rule =
    "expected a time after 1970 and before the year 10000, as a number";

/// Parses a record timestamp and multiplies it by `unit` to get milliseconds. Returns nullopt if it
/// is invalid. Empty text and Kafka's -1 ("no timestamp") give 0, for which librdkafka uses the
/// time of sending. So the start of 1970 gives 1, the nearest time that librdkafka can write.
std::optional<std::int64_t> milliseconds_of(std::string_view text, double unit) {
  constexpr double year_10000 = 253'402'300'800'000;
  if (text.empty() || text == "-1") return 0;
  const auto milliseconds = std::round(number_from<double>(text).value_or(-1) * unit);
  if (milliseconds < 0 || milliseconds >= year_10000) return std::nullopt;
  return std::max<std::int64_t>(static_cast<std::int64_t>(milliseconds), 1);
}

}  // namespace

void record_output::describe(config::spec<record_output>& spec) {
  using self = record_output;
  spec.field("topic", &self::topic, "The topic.").required().not_empty();
  spec.field("key", &self::key, "The record's key. Null or an empty string means no key.");
  spec.field("partition", &self::partition, "The partition number, for `partitioner: manual`.");
  spec.field("timestamp", &self::timestamp,
             "The record's timestamp, in seconds since 1970. The default is the time of sending.");
  spec.field("timestamp_ms", &self::timestamp_ms,
             "The record's timestamp, in milliseconds since 1970. `${! @kafka_timestamp_unix_ms "
             "}` keeps the timestamp of a record read from Kafka.");
  spec.field("max_in_flight", &self::max_in_flight,
             "The most batches that may be unacknowledged at once.")
      .min(1);
  spec.field("batching", &record_output::batching, batching::field::doc);
  spec.field("propagate_response", &self::propagate_response,
             "Makes the caller wait until a worker [replies](scaling.md#request-reply), and "
             "returns that reply as the response.");
  spec.field("reply_topic", &self::reply_topic,
             "The topic that workers reply on. Several front instances can share it.");
  spec.unsupported({"inject_tracing_map"});

  spec.require("topic", topic_name_rule,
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

std::optional<std::string> record_output::check_reply_topic() const {
  if (propagate_response == reply_topic.empty()) {
    return "propagate_response: true and a reply_topic go together";
  }
  if (reply_topic.empty()) return std::nullopt;
  if (!is_topic_name(reply_topic)) return topic_name_rule;
  if (topic.constant() == reply_topic) return "must differ from topic, or a request answers itself";
  return std::nullopt;
}

const plugin::output_plan* record_output::batcher() const { return batching.plan(); }

plugin::output_traits record_output::traits() const {
  return {.once = true, .responds = propagate_response, .opens_on_demand = bool{*deferred}};
}

void record_output::lint(const plugin::graph_node& here, plugin::lint_context& found) const {
  if (!propagate_response) deferred->add_place(here, found, *this, *this, status);
}

std::optional<error> record_output::refusal(const batch* messages) const {
  for (std::size_t i = 0; messages != nullptr && i < messages->size(); ++i) {
    if (auto cause = known_too_large(*messages, i)) return cause;
  }
  if (propagate_response && !*replies_readable) {
    return error{fault::unavailable, "the reply topic cannot be read yet"};
  }
  return deferred->connecting() ? std::nullopt : status->refusal();
}

std::string record_output::destination_of(const batch& messages, std::size_t index) const {
  return topic.constant() ? std::string{} : topic.evaluate(messages, index).value_or("");
}

void record_output::open(const plugin::output_host& here) {
  if (!*deferred) start_producer(properties(), here);
  if (propagate_response) {
    replies = std::make_shared<reply_listener>(properties(), reply_topic, here, replies_readable);
  }
  if (max_in_flight) in_flight_limit = std::make_shared<semaphore>(*max_in_flight, max_waiting);
}

void record_output::start_producer(named_values connection, const plugin::host& here) {
  producer = kafka::producer::start(
      settings(std::move(connection), std::optional<std::string>{topic.constant()}), here, status);
}

result<void> record_output::start_deferred_producer(const plugin::host& here) {
  try {
    start_producer(deferred->connection(), here);
  } catch (const std::runtime_error& thrown) {
    return fail(fault::unavailable, thrown.what());
  }
  deferred->mark_started();
  return {};
}

future<outcome> record_output::write(delivery job, const plugin::output_host& here) {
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
  const auto bad = std::ranges::find(records, false, &result<record>::has_value);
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
    if (!permit) co_return outcome::failed({fault::unavailable, "too many wait for max_in_flight"});
  }

  for (std::size_t i = 0; i < records.size(); ++i) {
    auto& one = records[i];
    if (!one) continue;
    trace_record(*one, *job.messages[i].meta.origin(), here.self, static_headers);
    one->in_order = in_order;
    one->revocation = job.origin->revocation;
    if (in_order) one->entry = job.origin->entry;
  }
  auto sending = wants_reply ? request_replies(records, job) : produce(records, each);
  co_return co_await sending;
}

future<outcome> record_output::produce(std::vector<result<record>>& records, bool each) const {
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

future<outcome> record_output::request_replies(std::vector<result<record>>& requests,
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

future<outcome> record_output::request_reply(record request, const message& original,
                                             const delivery& job) {
  // The exchange's deadline bounds the wait of an HTTP caller. A worker that sends a request
  // itself has no deadline, so it needs a default.
  const auto reply_timeout = timeout.value_or(job.origin->caller_waits() ? duration::max() : 30s);
  const auto id = correlation_id_of(request);
  // Register before sending, because the reply can arrive before the delivery report.
  auto expected = replies->expect(id, job.origin, from_now(reply_timeout));
  auto sending = producer->send(std::move(request));
  auto stored = co_await sending;
  if (!stored) replies->cancel(id, std::move(stored.error()));
  auto reply = co_await expected;
  if (!reply) co_return outcome::failed(std::move(reply.error()));
  co_return outcome_of(std::move(*reply), original);
}

error record_output::too_large() const {
  return {fault::too_large,
          fmt::format("the message is larger than Kafka's {} ({})", size_field, max_msg_bytes)};
}

std::optional<error> record_output::known_too_large(const batch& messages,
                                                    std::size_t index) const {
  const auto& one = messages[index];
  if (one.streams() || multipart::is_unsplit(one)) return std::nullopt;
  const auto body = one.body()->bytes.size();
  if (body + 3 * one.meta.policy().limits.max_header_bytes < max_msg_bytes) return std::nullopt;
  if (is_tombstone(one)) return std::nullopt;
  record sized{.headers = headers_of(one), .body = one.body()};
  if (!key.reads_body()) sized.key = key_of(messages, index).value_or(std::nullopt);
  return sized.size() > max_msg_bytes ? std::optional{too_large()} : std::nullopt;
}

result<std::vector<result<record>>> record_output::records_of(const batch& messages,
                                                              bool wants_reply) const {
  const bloblang::batch_memo memo;
  std::vector<result<record>> records;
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

result<record> record_output::record_of(const batch& messages, std::size_t index,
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
  record made{std::move(*name), std::move(*own_key), *number, headers_of(one),
              one.body(),       is_tombstone(one),   *time};
  if (wants_reply) make_request(made, reply_topic);
  if (made.size() > max_msg_bytes) return fail(too_large());
  return made;
}

result<std::optional<std::string>> record_output::key_of(const batch& messages,
                                                         std::size_t index) const {
  return key.evaluate_value(messages, index).map([](const value& made) {
    // Empty bytes stay a key, because `@kafka_key` holds them for an empty, non-null key.
    const bool none = made.is_null() || (made.is_string() && made.text().empty());
    return none ? std::nullopt : std::optional{to_text(made)};
  });
}

result<std::int64_t> record_output::time_of(const batch& messages, std::size_t index) const {
  const bool in_seconds = timestamp.constant() != "";
  const auto text = (in_seconds ? timestamp : timestamp_ms).evaluate(messages, index);
  if (!text) return fail(text.error());
  const auto milliseconds = milliseconds_of(*text, in_seconds ? 1000 : 1);
  if (!milliseconds)
    return fail(fault::invalid, fmt::format("the message gives no valid timestamp: {}", time_rule));
  return *milliseconds;
}

result<std::optional<std::int32_t>> record_output::partition_of(const batch& messages,
                                                                std::size_t index) const {
  if (partitioner != "manual") return std::nullopt;
  const auto text = partition.evaluate(messages, index);
  if (!text) return fail(text.error());
  const auto number = number_from<std::int32_t>(*text).value_or(-1);
  if (number < 0) {
    return fail(fault::invalid, "the message gives no valid partition number");
  }
  return number;
}

}  // namespace eddy::kafka
