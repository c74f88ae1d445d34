#include "plugins/lib/kafka/client.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "plugins/lib/kafka/produce.hpp"

namespace eddy::kafka {

error producer::client::error_of(rd_kafka_resp_err_t code) const {
  auto kind = fault::delivery;
  switch (code) {
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
      return {fault::too_large, "the message is too large for Kafka"};
    case RD_KAFKA_RESP_ERR__QUEUE_FULL:
      kind = fault::unavailable;
      break;
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
      kind = fault::refused;
      break;
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
      if (bad_topic_is_permanent_) kind = fault::refused;
      break;
    default:
      break;
  }
  return {kind, fmt::format("Kafka: {}", rd_kafka_err2str(code))};
}

producer::client::client(const producer_settings& settings, callbacks notify)
    : bad_topic_is_permanent_{settings.bad_topic_is_permanent}, callbacks_{std::move(notify)} {
  auto conf = make_conf(settings.properties, RD_KAFKA_EVENT_DR | RD_KAFKA_EVENT_ERROR);
  if (settings.round_robin) {
    auto* topics = rd_kafka_conf_get_default_topic_conf(conf.get());
    rd_kafka_topic_conf_set_opaque(topics, this);
    rd_kafka_topic_conf_set_partitioner_cb(
        topics, [](const rd_kafka_topic_t*, const void*, size_t, int32_t count, void* self, void*) {
          const auto turn = static_cast<client*>(self)->next_partition_++;
          return static_cast<int32_t>(turn % static_cast<std::uint32_t>(count));
        });
  }

  static constexpr auto on_state = [](rd_kafka_t*, int32_t, const char*, const char* host, int,
                                      const char* state, void* self) {
    // The internal broker has no host, and UPDATE is a step on a connection that stays open.
    if (const std::string_view name = state; *host != '\0' && name != "UPDATE") {
      static_cast<client*>(self)->on_broker_state(name == "UP");
    }
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  };
  rd_kafka_conf_interceptor_add_on_new(
      conf.get(), "eddy",
      [](rd_kafka_t* handle, const rd_kafka_conf_t*, void* self, char*, size_t) {
        return rd_kafka_interceptor_add_on_broker_state_change(handle, "eddy", on_state, self);
      },
      this);

  handle_.reset(make_handle(RD_KAFKA_PRODUCER, std::move(conf)));
  events_.reset(rd_kafka_queue_get_main(handle_.get()));
  rd_kafka_queue_cb_event_enable(
      events_.get(),
      [](rd_kafka_t*, void* self) { static_cast<client*>(self)->callbacks_.events_waiting(); },
      this);
  if (settings.topic) topic(*settings.topic);
}

producer::client::~client() { disable_callbacks(); }

void producer::client::disable_callbacks() {
  rd_kafka_queue_cb_event_enable(events_.get(), nullptr, nullptr);
  const std::lock_guard lock{mutex_};
  callbacks_disabled_ = true;
}

void producer::client::on_broker_state(bool up) {
  // A broker's name and ID change once metadata is known, but its thread stays the same.
  const auto broker = std::this_thread::get_id();
  const std::lock_guard lock{mutex_};
  const bool changed = up ? reachable_.insert(broker).second : reachable_.erase(broker) != 0;
  if (changed && !callbacks_disabled_)
    callbacks_.brokers_changed(static_cast<int>(reachable_.size()));
}

rd_kafka_topic_t* producer::client::topic(const std::string& name) {
  if (const auto known = topics_.find(name); known != topics_.end()) return known->second.get();
  constexpr std::size_t max_topics = 1024;
  if (topics_.size() >= max_topics) topics_.clear();
  owned_topic created{rd_kafka_topic_new(handle_.get(), name.c_str(), nullptr)};
  if (!created) return nullptr;
  return topics_.emplace(name, std::move(created)).first->second.get();
}

result<void> producer::client::produce(const record& outgoing, void* opaque) {
  const auto partition = outgoing.partition.value_or(RD_KAFKA_PARTITION_UA);
  if (deferred_.empty() || !deferred_.contains({outgoing.topic, partition})) {
    const auto code = enqueue(outgoing, opaque);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return {};
    if (code != RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION) return fail(error_of(code));
  }
  deferred_[{outgoing.topic, partition}].push_back({&outgoing, opaque});
  refresh_metadata();
  return {};
}

void producer::client::refresh_metadata() {
  if (refresh_.valid() || deferred_.empty()) return;
  std::set<std::string> names;
  for (const auto& [partition, records] : deferred_) {
    names.insert(partition.first);
    refreshing_[partition] = records.size();
  }
  refresh_ = std::async(std::launch::async, [this, names = std::move(names)] {
    const bool answered = std::ranges::all_of(names, [this](const auto& name) {
      return fetch_metadata(handle_.get(), name.c_str()).answered;
    });
    refreshed_ = true;
    const std::lock_guard lock{mutex_};
    if (!callbacks_disabled_) callbacks_.events_waiting();
    return answered;
  });
}

void producer::client::retry_deferred(const event_handlers& handlers) {
  if (!refreshed_.exchange(false)) return;
  const bool answered = refresh_.get();
  std::vector<std::pair<void*, error>> failed;
  for (const auto& [partition, count] : std::exchange(refreshing_, {})) {
    auto& records = deferred_.at(partition);
    auto next = records.begin();
    for (std::size_t tried = 0; next != records.end(); ++next, ++tried) {
      auto code = enqueue(*next->content, next->opaque);
      if (code == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION) {
        if (tried >= count) break;
        if (!answered) code = RD_KAFKA_RESP_ERR__TIMED_OUT;
      }
      if (code != RD_KAFKA_RESP_ERR_NO_ERROR) failed.emplace_back(next->opaque, error_of(code));
    }
    records.erase(records.begin(), next);
    if (records.empty()) deferred_.erase(partition);
  }
  refresh_metadata();
  for (auto& [opaque, cause] : failed) handlers.on_report(opaque, fail(std::move(cause)));
}

rd_kafka_resp_err_t producer::client::enqueue(const record& outgoing, void* opaque) {
  auto* destination = topic(outgoing.topic);
  if (destination == nullptr) return rd_kafka_last_error();
  return produce_record(handle_.get(), destination, outgoing, opaque);
}

// librdkafka ignores `linger.ms` for as long as a call of `rd_kafka_flush` blocks.
void producer::client::flush(executor& blocking_pool) {
  if (flushing_.exchange(true)) return;
  blocking_pool.post([self = shared_from_this()] {
    rd_kafka_flush(self->handle_.get(), 1);
    self->flushing_ = false;
  });
}

void producer::client::poll(const event_handlers& handlers) {
  retry_deferred(handlers);
  while (const owned_event event{rd_kafka_queue_poll(events_.get(), 0)}) {
    if (rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_ERROR) {
      handlers.on_error(event_error_text(event.get()),
                        rd_kafka_event_error_is_fatal(event.get()) != 0);
      continue;
    }
    while (const auto* report = rd_kafka_event_message_next(event.get())) {
      const bool stored = report->err == RD_KAFKA_RESP_ERR_NO_ERROR;
      handlers.on_report(report->_private, stored ? result<void>{} : fail(error_of(report->err)));
    }
  }
}

void producer::client::purge() {
  rd_kafka_purge(handle_.get(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT |
                                    RD_KAFKA_PURGE_F_NON_BLOCKING);
}

std::optional<result<void>> producer::client::check_topic(const std::optional<std::string>& topic) {
  const auto found = fetch_metadata(handle_.get(), topic ? topic->c_str() : nullptr);
  if (!found.answered) return std::nullopt;
  return found.code == RD_KAFKA_RESP_ERR_NO_ERROR ? result<void>{} : fail(error_of(found.code));
}

result<void> producer::client::create_topic(const std::string& topic, const topic_layout& layout) {
  // Check first, because a client may be allowed to write a topic but not to create topics.
  if (const auto known = check_topic(topic); known && *known) return {};
  std::array<char, 512> reason{};
  const owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> wanted{rd_kafka_NewTopic_new(
      topic.c_str(), layout.partitions, layout.replication_factor, reason.data(), reason.size())};
  if (!wanted) return fail(fault::delivery, reason.data());
  const owned<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> options{
      rd_kafka_AdminOptions_new(handle_.get(), RD_KAFKA_ADMIN_OP_CREATETOPICS)};
  rd_kafka_AdminOptions_set_request_timeout(options.get(), cluster_timeout_ms, nullptr, 0);

  const owned_queue replies{rd_kafka_queue_new(handle_.get())};
  auto* only = wanted.get();
  rd_kafka_CreateTopics(handle_.get(), &only, 1, options.get(), replies.get());
  const owned_event reply{rd_kafka_queue_poll(replies.get(), -1)};
  if (rd_kafka_event_error(reply.get()) != RD_KAFKA_RESP_ERR_NO_ERROR) {
    return fail(fault::delivery, rd_kafka_event_error_string(reply.get()));
  }
  std::size_t count = 0;
  const auto* topic_result =
      *rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(reply.get()), &count);
  if (const auto code = rd_kafka_topic_result_error(topic_result);
      code != RD_KAFKA_RESP_ERR_NO_ERROR && code != RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) {
    return fail(fault::delivery, rd_kafka_topic_result_error_string(topic_result));
  }
  // Refresh the metadata now, or the topic's records would wait for librdkafka's next refresh.
  std::ignore = check_topic(topic);
  return {};
}

}  // namespace eddy::kafka
