#include "plugins/lib/kafka/client.hpp"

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

producer::client::client(const producer_settings& settings, std::function<void()> events_waiting)
    : bad_topic_is_permanent_{settings.bad_topic_is_permanent},
      events_waiting_{std::move(events_waiting)} {
  auto conf = make_conf(settings.properties, RD_KAFKA_EVENT_DR | RD_KAFKA_EVENT_ERROR);
  monitor_->attach(conf.get());
  handle_.reset(make_handle(RD_KAFKA_PRODUCER, std::move(conf)));
  events_.reset(rd_kafka_queue_get_main(handle_.get()));
  rd_kafka_queue_cb_event_enable(
      events_.get(), [](rd_kafka_t*, void* self) { static_cast<client*>(self)->events_waiting_(); },
      this);
  if (settings.topic) monitor_->request(*settings.topic);
  monitor_->start(handle_.get());
}

producer::client::~client() {
  disable_callbacks();
  monitor_->stop();
}

void producer::client::disable_callbacks() {
  rd_kafka_queue_cb_event_enable(events_.get(), nullptr, nullptr);
}

rd_kafka_topic_t* producer::client::topic(const std::string& name) {
  if (const auto known = topics_.find(name); known != topics_.end()) return known->second.get();
  constexpr std::size_t max_topics = 1024;
  if (topics_.size() >= max_topics) topics_.clear();
  owned_topic created{rd_kafka_topic_new(handle_.get(), name.c_str(), nullptr)};
  if (!created) return nullptr;
  return topics_.emplace(name, std::move(created)).first->second.get();
}

result<void> producer::client::produce(const record& outgoing, std::int32_t partition,
                                       void* opaque) {
  auto* destination = topic(outgoing.topic);
  const auto code = destination == nullptr
                        ? rd_kafka_last_error()
                        : produce_record(handle_.get(), destination, partition, outgoing, opaque);
  return code == RD_KAFKA_RESP_ERR_NO_ERROR ? result<void>{} : fail(error_of(code));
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

result<void> producer::client::create_topic(const std::string& topic, const topic_layout& layout) {
  // Check first, because a client may be allowed to write a topic but not to create topics.
  if (fetch_metadata(handle_.get(), topic.c_str()).code == RD_KAFKA_RESP_ERR_NO_ERROR) return {};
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
  monitor_->request(topic);
  return {};
}

}  // namespace eddy::kafka
