#include "plugins/kafka/client.hpp"

#include <array>
#include <stdexcept>

#include <fmt/core.h>
#include <librdkafka/rdkafka.h>

namespace eddy::kafka {
namespace {

using error_text = std::array<char, 512>;

error error_of(rd_kafka_resp_err_t code) {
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
    default:
      break;
  }
  return {kind, fmt::format("Kafka: {}", rd_kafka_err2str(code))};
}

std::string explained(rd_kafka_event_t* event) {
  std::string reason = rd_kafka_event_error_string(event);
  constexpr int first_with_right_nonce = 0x020601ff;
  if (rd_kafka_event_error(event) == RD_KAFKA_RESP_ERR__AUTHENTICATION &&
      reason.find("SCRAM") != std::string::npos && rd_kafka_version() < first_with_right_nonce) {
    reason += fmt::format(
        "; Kafka 4 refuses SCRAM from librdkafka before 2.6.1 whatever the password, and this is "
        "{}",
        rd_kafka_version_str());
  }
  return reason;
}

void log_line(const rd_kafka_t* /*handle*/, int /*level*/, const char* facility, const char* text) {
  // What matters comes again as an error event.
  log::write(log::level::debug, text, {{"librdkafka", facility}});
}

}  // namespace

producer::client::client(const producer_settings& settings, signals notify)
    : notify_{std::move(notify)},
      handle_{nullptr, rd_kafka_destroy},
      events_{nullptr, rd_kafka_queue_destroy} {
  std::unique_ptr<rd_kafka_conf_t, decltype(&rd_kafka_conf_destroy)> conf{rd_kafka_conf_new(),
                                                                          rd_kafka_conf_destroy};
  error_text why{};
  for (const auto& [name, content] : settings.properties) {
    if (rd_kafka_conf_set(conf.get(), name.c_str(), content.c_str(), why.data(), why.size()) !=
        RD_KAFKA_CONF_OK) {
      throw std::runtime_error{why.data()};
    }
  }
  rd_kafka_conf_set_log_cb(conf.get(), log_line);
  rd_kafka_conf_set_events(conf.get(), RD_KAFKA_EVENT_DR | RD_KAFKA_EVENT_ERROR);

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
      static_cast<client*>(self)->note_broker(name == "UP");
    }
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  };
  rd_kafka_conf_interceptor_add_on_new(
      conf.get(), "eddy",
      [](rd_kafka_t* handle, const rd_kafka_conf_t*, void* self, char*, size_t) {
        return rd_kafka_interceptor_add_on_broker_state_change(handle, "eddy", on_state, self);
      },
      this);

  handle_.reset(rd_kafka_new(RD_KAFKA_PRODUCER, conf.get(), why.data(), why.size()));
  if (!handle_) throw std::runtime_error{why.data()};
  std::ignore = conf.release();
  events_.reset(rd_kafka_queue_get_main(handle_.get()));
  rd_kafka_queue_cb_event_enable(
      events_.get(),
      [](rd_kafka_t*, void* self) { static_cast<client*>(self)->notify_.events_waiting(); }, this);
  if (settings.topic) topic(*settings.topic);
}

producer::client::~client() { silence(); }

void producer::client::silence() {
  rd_kafka_queue_cb_event_enable(events_.get(), nullptr, nullptr);
  const std::lock_guard lock{mutex_};
  notify_.brokers_changed = nullptr;
}

void producer::client::note_broker(bool up) {
  // A broker's name and ID change once metadata is known, but its thread stays the same.
  const auto broker = std::this_thread::get_id();
  const std::lock_guard lock{mutex_};
  const bool changed = up ? reachable_.insert(broker).second : reachable_.erase(broker) != 0;
  if (changed && notify_.brokers_changed)
    notify_.brokers_changed(static_cast<int>(reachable_.size()));
}

rd_kafka_topic_s* producer::client::topic(const std::string& name) {
  if (const auto known = topics_.find(name); known != topics_.end()) return known->second.get();
  constexpr std::size_t max_topics = 1024;
  if (topics_.size() >= max_topics) topics_.clear();
  topic_handle made{rd_kafka_topic_new(handle_.get(), name.c_str(), nullptr),
                    rd_kafka_topic_destroy};
  if (!made) return nullptr;
  return topics_.emplace(name, std::move(made)).first->second.get();
}

result<void> producer::client::produce(const record& outgoing, void* token) {
  auto* destination = topic(outgoing.topic);
  if (destination == nullptr) return fail(error_of(rd_kafka_last_error()));
  auto* headers = rd_kafka_headers_new(outgoing.headers.size());
  for (const auto& [name, content] : outgoing.headers) {
    rd_kafka_header_add(headers, name.data(), std::ssize(name), content.data(),
                        std::ssize(content));
  }
  const auto& bytes = outgoing.body->bytes;
  const auto* key = outgoing.key.empty() ? nullptr : outgoing.key.data();
  const auto code = rd_kafka_producev(
      handle_.get(), RD_KAFKA_VTYPE_RKT, destination, RD_KAFKA_VTYPE_PARTITION,
      outgoing.partition.value_or(RD_KAFKA_PARTITION_UA), RD_KAFKA_VTYPE_KEY, key,
      outgoing.key.size(), RD_KAFKA_VTYPE_VALUE, bytes.data(), bytes.size(), RD_KAFKA_VTYPE_HEADERS,
      headers, RD_KAFKA_VTYPE_OPAQUE, token, RD_KAFKA_VTYPE_END);
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return {};
  rd_kafka_headers_destroy(headers);
  return fail(error_of(code));
}

void producer::client::drain(const event_handlers& handlers) {
  using event_ptr = std::unique_ptr<rd_kafka_event_t, decltype(&rd_kafka_event_destroy)>;
  while (const event_ptr event{rd_kafka_queue_poll(events_.get(), 0), rd_kafka_event_destroy}) {
    if (rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_ERROR) {
      handlers.on_error(explained(event.get()), rd_kafka_event_error_is_fatal(event.get()) != 0);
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

std::optional<result<void>> producer::client::ask_about(const std::optional<std::string>& topic) {
  constexpr int timeout_ms = 5000;
  const topic_handle wanted{
      topic ? rd_kafka_topic_new(handle_.get(), topic->c_str(), nullptr) : nullptr,
      rd_kafka_topic_destroy};
  const rd_kafka_metadata_t* found = nullptr;
  if (rd_kafka_metadata(handle_.get(), 0, wanted.get(), &found, timeout_ms) !=
      RD_KAFKA_RESP_ERR_NO_ERROR) {
    return std::nullopt;
  }
  auto code = RD_KAFKA_RESP_ERR_NO_ERROR;
  if (topic) code = found->topic_cnt == 1 ? found->topics[0].err : RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC;
  rd_kafka_metadata_destroy(found);
  return code == RD_KAFKA_RESP_ERR_NO_ERROR ? result<void>{} : fail(error_of(code));
}

}  // namespace eddy::kafka
