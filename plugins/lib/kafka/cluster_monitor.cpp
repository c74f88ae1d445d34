#include "plugins/lib/kafka/cluster_monitor.hpp"

#include <algorithm>
#include <span>

#include <fmt/core.h>

#include "core/base/scheduling.hpp"

namespace eddy::kafka {
namespace {

using namespace std::chrono_literals;

/// How long a broker may owe a response and send none before it counts as frozen.
constexpr auto max_silence = 3s;
constexpr auto ping_interval = 1s;
/// The least time between rounds of requests, however many records wait for metadata.
constexpr auto min_round_gap = 20ms;
constexpr int metadata_timeout_ms = 3000;
constexpr std::size_t max_topic_handles = 1024;

template <class T>
std::span<const T> span_of(const T* items, int count) {
  return {items, static_cast<std::size_t>(count)};
}

/// Converts a topic's metadata. Problems that it had `before` keep their start times.
cluster_view::topic describe_topic(const rd_kafka_metadata_topic_t& found,
                                   const cluster_view::topic& before, instant requested_at) {
  const auto now = clock::now();
  cluster_view::topic made{.code = found.err, .requested_at = requested_at};
  if (made.code == RD_KAFKA_RESP_ERR_NO_ERROR && found.partition_cnt == 0) {
    made.code = RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
  }
  if (made.code != RD_KAFKA_RESP_ERR_NO_ERROR) {
    made.failing_since = std::min(before.failing_since, now);
    return made;
  }
  made.partitions.resize(static_cast<std::size_t>(found.partition_cnt), {-1, now});
  for (const auto& part : span_of(found.partitions, found.partition_cnt)) {
    const auto index = static_cast<std::size_t>(part.id);
    if (index >= made.partitions.size()) continue;
    const auto earlier =
        index < before.partitions.size() ? before.partitions[index].leaderless_since : never;
    made.partitions[index] = {part.leader, part.leader < 0 ? std::min(earlier, now) : never};
  }
  return made;
}

}  // namespace

bool cluster_monitor::connection::frozen(instant now) const {
  return now >= later(waiting_since, max_silence);
}

void cluster_monitor::attach(rd_kafka_conf_t* conf) {
  static constexpr auto state_changed = [](rd_kafka_t*, int32_t broker, const char*, const char*,
                                           int port, const char* state, void* self) {
    // The internal broker has no port. Nor has the connection to a group's coordinator, which is
    // silent for as long as a rebalance takes. UPDATE is a step on a connection that stays open.
    // INIT comes from the thread that adds the broker.
    if (const std::string_view name = state; port != 0 && name != "UPDATE" && name != "INIT") {
      static_cast<cluster_monitor*>(self)->on_state(broker, name == "UP");
    }
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  };
  static constexpr auto sent = [](rd_kafka_t*, int, const char*, int32_t broker, int16_t, int16_t,
                                  int32_t, size_t, void* self) {
    static_cast<cluster_monitor*>(self)->on_request(broker);
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  };
  static constexpr auto received = [](rd_kafka_t*, int, const char*, int32_t, int16_t, int16_t,
                                      int32_t, size_t size, int64_t, rd_kafka_resp_err_t,
                                      void* self) {
    // A request that timed out is reported too, with no size. Its connection is then closed.
    if (size != 0) static_cast<cluster_monitor*>(self)->on_response();
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  };
  static constexpr auto started = [](rd_kafka_t*, rd_kafka_thread_type_t, const char*, void*) {
    yield_to_shards();
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  };
  rd_kafka_conf_interceptor_add_on_new(
      conf, "eddy",
      [](rd_kafka_t* handle, const rd_kafka_conf_t*, void* self, char*, size_t) {
        rd_kafka_interceptor_add_on_thread_start(handle, "eddy", started, self);
        rd_kafka_interceptor_add_on_request_sent(handle, "eddy", sent, self);
        rd_kafka_interceptor_add_on_response_received(handle, "eddy", received, self);
        return rd_kafka_interceptor_add_on_broker_state_change(handle, "eddy", state_changed, self);
      },
      this);
}

void cluster_monitor::start(rd_kafka_t* handle) {
  thread_ = std::thread{[this, handle] { run(handle); }};
}

void cluster_monitor::stop() {
  {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
  }
  wake_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void cluster_monitor::on_change(std::function<void()> notify) {
  const std::lock_guard lock{mutex_};
  notify_ = std::move(notify);
}

void cluster_monitor::request(const std::string& topic) {
  const std::lock_guard lock{mutex_};
  if (requested_.insert(topic).second) wake_.notify_one();
}

cluster_view cluster_monitor::view() const {
  const auto now = clock::now();
  const std::lock_guard lock{mutex_};
  cluster_view made{unanswered_since_, {}, topics_};
  for (const auto& [thread, one] : connections_) {
    const auto address = addresses_.find(one.broker);
    if (address == addresses_.end()) continue;
    auto& broker = made.brokers[one.broker] = {address->second};
    if (!one.connected) {
      broker = {address->second, "cannot be reached", one.down_since};
    } else if (one.frozen(now)) {
      broker = {address->second, "does not respond", one.waiting_since};
    }
  }
  return made;
}

void cluster_monitor::on_state(std::int32_t broker, bool up) {
  const auto now = clock::now();
  const std::lock_guard lock{mutex_};
  auto& one = connections_[std::this_thread::get_id()];
  const bool renamed = std::exchange(one.broker, broker) != broker;
  if (one.connected != up) {
    one.connected = up;
    one.down_since = one.frozen(now) ? one.waiting_since : now;
    one.waiting_since = never;
    one.awaited = 0;
    const auto connected = [](const auto& entry) { return entry.second.connected; };
    if (std::ranges::none_of(connections_, connected)) {
      unanswered_since_ = std::min(unanswered_since_, one.down_since);
    }
    wake_.notify_one();
  } else if (!renamed) {
    return;
  }
  if (notify_) notify_();
}

void cluster_monitor::on_request(std::int32_t broker) {
  const std::lock_guard lock{mutex_};
  const auto found = connections_.find(std::this_thread::get_id());
  if (found == connections_.end() || !found->second.connected) return;
  auto& one = found->second;
  one.broker = broker;
  if (one.awaited++ == 0) one.waiting_since = clock::now();
}

void cluster_monitor::on_response() {
  const std::lock_guard lock{mutex_};
  const auto found = connections_.find(std::this_thread::get_id());
  if (found == connections_.end() || found->second.awaited == 0) return;
  auto& one = found->second;
  one.waiting_since = --one.awaited == 0 ? never : clock::now();
}

void cluster_monitor::run(rd_kafka_t* handle) {
  // librdkafka refreshes a topic only while it has a handle.
  std::map<std::string, owned_topic> in_use;
  instant ping_at;
  instant refresh_at;
  std::unique_lock lock{mutex_};
  while (!stopping_) {
    const auto now = clock::now();
    const auto usable = [now](const auto& entry) {
      return entry.second.connected && !entry.second.frozen(now);
    };
    if (std::ranges::none_of(connections_, usable)) {
      wake_.wait_for(lock, ping_interval);
      continue;
    }
    // With no topic in use, librdkafka would request every topic of the cluster.
    const bool due = unanswered_since_ != never || (now >= refresh_at && !in_use.empty());
    if (!due && requested_.empty() && now < ping_at) {
      wake_.wait_until(lock, in_use.empty() ? ping_at : std::min(ping_at, refresh_at));
      continue;
    }
    const auto wanted = std::exchange(requested_, {});
    lock.unlock();

    if (now >= ping_at) {
      // This comes first, because librdkafka asks the broker that it used last for metadata.
      ping_leaders(handle);
      ping_at = now + ping_interval;
    }
    if (in_use.size() >= max_topic_handles && !wanted.empty()) in_use.clear();
    for (const auto& name : wanted) {
      in_use[name].reset(rd_kafka_topic_new(handle, name.c_str(), nullptr));
    }
    const bool all = due || wanted.size() > 1;
    if (all || !wanted.empty()) {
      refresh(handle, all ? nullptr : in_use[*wanted.begin()].get(), !in_use.empty());
    }

    lock.lock();
    const auto next = from_now(refresh_interval());
    refresh_at = all ? next : std::min(refresh_at, next);
    wake_.wait_for(lock, min_round_gap, [this] { return stopping_; });
  }
  lock.unlock();
}

duration cluster_monitor::refresh_interval() const {
  // Large metadata is requested less often. A topic that is being created is awaited more closely.
  const auto recent = clock::now() - 5s;
  duration interval = ping_interval;
  duration for_size{};
  for (const auto& [name, topic] : *topics_) {
    for_size += 1ms * (1 + std::ssize(topic.partitions));
    if (topic.failing_since != never && topic.failing_since > recent) interval = 200ms;
  }
  return std::max(interval, for_size);
}

void cluster_monitor::ping_leaders(rd_kafka_t* handle) const {
  std::set<std::int32_t> idle;
  std::unique_lock lock{mutex_};
  for (const auto& [thread, one] : connections_) {
    if (one.broker >= 0 && one.connected && one.waiting_since == never) idle.insert(one.broker);
  }
  const auto topics = topics_;
  lock.unlock();

  // Asking for a partition's end offset is the cheapest request that goes to a chosen broker.
  const owned_list ends{rd_kafka_topic_partition_list_new(0)};
  for (const auto& [name, topic] : *topics) {
    for (std::int32_t number = 0; const auto& part : topic.partitions) {
      if (idle.erase(part.leader) != 0) {
        rd_kafka_topic_partition_list_add(ends.get(), name.c_str(), number)->offset =
            RD_KAFKA_OFFSET_END;
      }
      ++number;
    }
  }
  // The response need not be awaited, because `on_response` sees it.
  constexpr int wait_ms = 100;
  if (ends->cnt != 0) rd_kafka_offsets_for_times(handle, ends.get(), wait_ms);
}

void cluster_monitor::refresh(rd_kafka_t* handle, rd_kafka_topic_t* only, bool any_topic) {
  const auto requested_at = clock::now();
  const rd_kafka_metadata_t* found = nullptr;
  if (rd_kafka_metadata(handle, 0, only, &found, metadata_timeout_ms) !=
      RD_KAFKA_RESP_ERR_NO_ERROR) {
    return;
  }
  const owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> answer{found};

  // Only this thread writes `topics_`, so it reads without the lock.
  auto topics = only != nullptr ? *topics_ : cluster_view::topic_map{};
  const cluster_view::topic unknown;
  for (const auto& topic : span_of(answer->topics, any_topic ? answer->topic_cnt : 0)) {
    const auto before = topics_->find(topic.topic);
    topics[topic.topic] =
        describe_topic(topic, before != topics_->end() ? before->second : unknown, requested_at);
  }

  const std::lock_guard lock{mutex_};
  for (const auto& broker : span_of(answer->brokers, answer->broker_cnt)) {
    addresses_[broker.id] = fmt::format("{}:{}", broker.host, broker.port);
  }
  topics_ = std::make_shared<const cluster_view::topic_map>(std::move(topics));
  unanswered_since_ = never;
  if (notify_) notify_();
}

}  // namespace eddy::kafka
