#include "plugins/lib/kafka/topic_scan.hpp"

#include <algorithm>
#include <span>

#include <fmt/core.h>

#include "core/base/time.hpp"
#include "plugins/lib/kafka/librdkafka.hpp"

namespace eddy::kafka {
namespace {

using owned_handle = owned<rd_kafka_t, rd_kafka_destroy>;
using owned_message = owned<rd_kafka_message_t, rd_kafka_message_destroy>;

constexpr std::chrono::seconds longest_silence{30};

owned_handle make_consumer(const named_values& properties) {
  return owned_handle{make_handle(RD_KAFKA_CONSUMER, make_conf(properties, RD_KAFKA_EVENT_ERROR))};
}

/// Returns the first reason that the handle has reported, such as a refused connection or login.
std::string reported_error(rd_kafka_t* handle) {
  const owned_queue events{rd_kafka_queue_get_main(handle)};
  std::string first;
  while (const owned_event event{rd_kafka_queue_poll(events.get(), 0)}) {
    if (first.empty()) first = event_error_text(event.get());
  }
  return first;
}

[[noreturn]] void give_up(rd_kafka_t* handle, const std::string& topic, rd_kafka_resp_err_t code) {
  const auto detail = reported_error(handle);
  throw std::runtime_error{fmt::format("cannot read the topic {}: {}", topic,
                                       detail.empty() ? rd_kafka_err2str(code) : detail)};
}

/// Returns each partition's first offset from `time` on. `time` may be a logical offset.
std::vector<std::int64_t> offsets_at(rd_kafka_t* handle, const std::string& topic, int partitions,
                                     std::int64_t time) {
  const owned_list list{rd_kafka_topic_partition_list_new(partitions)};
  for (int number = 0; number < partitions; ++number) {
    rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), number)->offset = time;
  }
  if (const auto code = rd_kafka_offsets_for_times(handle, list.get(), cluster_timeout_ms)) {
    give_up(handle, topic, code);
  }
  std::vector<std::int64_t> offsets(static_cast<std::size_t>(partitions));
  for (const auto& one : std::span{list->elems, offsets.size()}) {
    if (one.err != RD_KAFKA_RESP_ERR_NO_ERROR) give_up(handle, topic, one.err);
    offsets.at(static_cast<std::size_t>(one.partition)) = one.offset;
  }
  return offsets;
}

}  // namespace

struct topic_scan::state {
  struct partition {
    std::int32_t number = 0;
    std::int64_t position = 0;
    /// Where it ended when the scan began.
    std::int64_t end = 0;
    owned_message head;
    std::int64_t timestamp_ms = 0;
  };

  std::string name;
  bool follows = false;
  owned_handle handle;
  owned_topic topic;
  /// Those that are still being read.
  std::vector<partition> partitions;
  /// The index of the one whose head was returned last.
  std::optional<std::size_t> returned;
  std::int64_t total = 0;

  /// Takes the partition's next record. It waits for one only if one is known to come.
  void fill(partition& one) const {
    const auto deadline = from_now(longest_silence);
    while (!one.head && (follows || one.position < one.end)) {
      const bool behind = one.position < one.end;
      owned_message next{rd_kafka_consume(topic.get(), one.number, behind ? 100 : 0)};
      if (!next) {
        if (!behind) return;
        if (!follows && clock::now() >= deadline)
          give_up(handle.get(), name, RD_KAFKA_RESP_ERR__TIMED_OUT);
      } else if (next->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        // Compaction and transactions leave offsets that have no record.
        one.position = std::max(one.position, one.end);
      } else if (next->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
        give_up(handle.get(), name, next->err);
      } else {
        one.position = next->offset + 1;
        one.timestamp_ms = rd_kafka_message_timestamp(next.get(), nullptr);
        one.head = std::move(next);
      }
    }
  }

  void stop(partition& one) const {
    one.head.reset();
    rd_kafka_consume_stop(topic.get(), one.number);
  }
};

topic_scan::topic_scan(named_values properties, std::string topic,
                       std::optional<std::int64_t> since_ms, bool follows)
    : state_{std::make_unique<state>(std::move(topic), follows)} {
  auto& own = *state_;
  properties.emplace_back("allow.auto.create.topics", "false");
  const auto scout = make_consumer(properties);
  const auto [code, count] = fetch_metadata(scout.get(), own.name.c_str());
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) give_up(scout.get(), own.name, code);
  const auto ends = offsets_at(scout.get(), own.name, count, RD_KAFKA_OFFSET_END);
  const auto starts =
      offsets_at(scout.get(), own.name, count, since_ms.value_or(RD_KAFKA_OFFSET_BEGINNING));

  // librdkafka's limit on read-ahead is for each partition, so it depends on their number.
  constexpr int read_ahead_kib = 128 << 10;
  properties.insert(properties.end(),
                    {{"queued.max.messages.kbytes",
                      std::to_string(std::max(read_ahead_kib / std::max(count, 1), 256))},
                     {"auto.offset.reset", "earliest"},
                     {"enable.auto.commit", "false"},
                     {"enable.auto.offset.store", "false"},
                     {"enable.partition.eof", "true"},
                     {"fetch.wait.max.ms", "100"}});
  own.handle = make_consumer(properties);
  own.topic.reset(rd_kafka_topic_new(own.handle.get(), own.name.c_str(), nullptr));
  for (std::size_t i = 0; i < ends.size(); ++i) {
    const auto start = starts[i] < 0 ? ends[i] : starts[i];
    if (start >= ends[i] && !follows) continue;
    own.total += std::max<std::int64_t>(ends[i] - start, 0);
    const auto& added = own.partitions.emplace_back(static_cast<std::int32_t>(i), start, ends[i]);
    rd_kafka_consume_start(own.topic.get(), added.number, start);
  }
}

topic_scan::~topic_scan() {
  for (auto& one : state_->partitions) state_->stop(one);
}

auto topic_scan::next() -> std::optional<fetched> {
  auto& own = *state_;
  if (own.returned) own.partitions[*own.returned].head.reset();
  own.returned.reset();
  for (std::size_t i = 0; i < own.partitions.size(); ++i) {
    auto& one = own.partitions[i];
    if (!one.head) own.fill(one);
    if (one.head &&
        (!own.returned || one.timestamp_ms < own.partitions[*own.returned].timestamp_ms)) {
      own.returned = i;
    }
  }
  if (!own.returned) {
    // librdkafka mends these by itself, and they would pile up.
    std::ignore = reported_error(own.handle.get());
    return std::nullopt;
  }
  const auto& oldest = own.partitions[*own.returned];
  return fetched{{static_cast<const char*>(oldest.head->payload), oldest.head->len},
                 oldest.timestamp_ms};
}

void topic_scan::end_partition() {
  auto& own = *state_;
  const auto done = own.partitions.begin() + static_cast<std::ptrdiff_t>(own.returned.value());
  own.stop(*done);
  own.partitions.erase(done);
  own.returned.reset();
}

double topic_scan::progress() const {
  std::int64_t left = 0;
  for (const auto& one : state_->partitions)
    left += std::max<std::int64_t>(one.end - one.position, 0);
  return 1 - (static_cast<double>(left) /
              static_cast<double>(std::max<std::int64_t>(state_->total, 1)));
}

}  // namespace eddy::kafka
