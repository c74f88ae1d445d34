// The part of `producer` that follows the cluster's health, and deals with what cannot be written.

#include "plugins/lib/kafka/client.hpp"
#include "plugins/lib/kafka/cluster_health.hpp"
#include "plugins/lib/kafka/pending_record.hpp"

namespace eddy::kafka {
namespace {

using namespace std::chrono_literals;

/// How long no broker may be connected before that counts as an outage. Brokers close idle
/// connections, and librdkafka reconnects within this time.
constexpr auto reconnect_grace = 300ms;

/// A topic that is created on first use is missing for a moment, which is not an error yet.
constexpr auto topic_grace = 3s;

/// How long a record waits for the cluster to describe its topic.
constexpr auto max_metadata_wait = 5s;

}  // namespace

auto producer::obstacle_of(const partition_name& name, instant queued_at) const
    -> std::optional<obstacle> {
  const auto& view = cluster_->view();
  const partition_name whole_topic{name.topic, no_partition};
  const auto await_metadata = [&] {
    cluster_->request(name.topic);
    return obstacle{failure_at(whole_topic, fault::unavailable, "its metadata has not arrived"),
                    queued_at + max_metadata_wait};
  };
  const auto* topic = view.find(name.topic);
  if (topic == nullptr) return await_metadata();
  // A topic or partition may be new, so only metadata newer than the record can fail it for good.
  const bool fresh = topic->requested_at >= queued_at;

  if (topic->code != RD_KAFKA_RESP_ERR_NO_ERROR) {
    const bool forbidden = topic->code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED;
    const bool permanent = (topic->missing() && !settings_.topic && !settings_.create_topics) ||
                           (forbidden && settings_.bad_topic_is_permanent) ||
                           topic->code == RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION;
    if (permanent && !fresh) return await_metadata();
    return obstacle{failure_at(whole_topic, permanent ? fault::refused : fault::unavailable,
                               rd_kafka_err2str(topic->code)),
                    topic->failing_since + topic_grace};
  }
  if (name.number >= std::ssize(topic->partitions)) {
    if (!fresh) return await_metadata();
    return obstacle{failure_at(name, fault::refused, "there is no such partition"), instant{}};
  }
  if (name.number == no_partition) {
    // If a partition is available after all, the next `repartition` finds it.
    const auto down = view.outage_of(*topic).value_or(outage{{}, never});
    return obstacle{failure_at(name, fault::unavailable, down.reason),
                    later(down.since, outage_grace)};
  }
  const auto down = view.outage_of(topic->partitions[static_cast<std::size_t>(name.number)]);
  if (!down) return std::nullopt;
  return obstacle{failure_at(name, fault::unavailable, down->reason), down->since + outage_grace};
}

void producer::on_cluster_update() {
  update_status();
  fail_stalled();
  if (!queues_.empty()) produce_queued();
}

// Each flag clears as soon as its cause is gone, and is set only once the cause has lasted.
void producer::update_status() {
  const auto& view = cluster_->view();
  const auto now = clock::now();
  const auto unreachable = view.cluster_outage();
  if (const auto* topic = settings_.topic ? view.find(*settings_.topic) : nullptr) {
    const auto down = view.outage_of(*topic);
    const bool lasted =
        down && now >= down->since + (topic->partitions.empty() ? topic_grace : outage_grace);
    // Until the producer has connected, there is no earlier state to keep.
    if (!down || lasted || !status_->connected) status_->topic_unwritable = down.has_value();
    if (!unreachable && !std::exchange(logged_unwritable_, lasted) && lasted) {
      host_.log(log::level::error, "the topic cannot be written", nullptr,
                {{"topic", *settings_.topic}, {"error", down->reason}});
    }
    if (topic->missing() && settings_.create_topics) ensure_topic(*settings_.topic);
  }

  if (unreachable && now < unreachable->since + reconnect_grace) return;
  const bool connected = !unreachable;
  if (status_->connected.exchange(connected) == connected) return;
  connected_meter_.set(connected ? 1 : 0);
  host_.log(connected ? log::level::info : log::level::error,
            connected ? "connected to Kafka" : "lost the connection to Kafka");
}

void producer::fail_stalled() {
  const auto now = clock::now();
  std::map<const partition_queue*, error> causes;
  std::size_t stalled_records = 0;
  for (auto& [name, queue] : queues_) {
    auto blocked = obstacle_of(name, instant{});
    const bool stalled = blocked && now >= blocked->fail_at;
    if (std::exchange(queue.stalled, stalled) != stalled) {
      in_flight_ = stalled ? in_flight_ - queue.in_flight : in_flight_ + queue.in_flight;
    }
    if (!stalled) continue;
    stalled_records += queue.waiting() + queue.in_flight;
    if (queue.in_flight == queue.in_order_in_flight) continue;
    // Kafka may still store a record that is in flight.
    causes[&queue] = {fault::delivery, std::move(blocked->cause.summary)};
  }
  status_->stalled = stalled_records;
  if (causes.empty()) return;

  std::vector<std::pair<promise<result<void>>, const error*>> abandoned;
  for (auto& pending : pending_) {
    const auto& queue = pending.queue->second;
    const auto cause = causes.find(&queue);
    if (cause == causes.end() || !pending.done || pending.content.in_order) continue;
    if (queue.queued[0].contains(pending.sequence)) continue;
    abandoned.emplace_back(*pending.done, &cause->second);
    pending.done.reset();
  }
  for (const auto& [done, cause] : abandoned) done.set(fail(*cause));
}

void producer::report_stalled() {
  stall_timer_armed_ = !pending_.empty();
  if (stall_timer_armed_) stall_timer_.set(from_now(stall_report_interval));
  const auto now = clock::now();
  const bool all_down = !status_->connected || status_->topic_unwritable;
  // The oldest record of a partition speaks for those behind it.
  std::set<const partition_queue*> seen;
  for (const auto& pending : pending_) {
    const auto& [name, queue] = *pending.queue;
    if (!pending.done || !pending.content.entry || !seen.insert(&queue).second) continue;
    const auto blocked = obstacle_of(name, pending.queued_at);
    if (!blocked || now < blocked->fail_at) continue;
    pending.content.entry->may_wait({blocked->cause, 0, now, all_down});
  }
}

// Records need not wait for this, because they stay queued until their topic appears.
detached producer::ensure_topic(std::string name) {
  constexpr std::size_t max_remembered = 10'000;
  if (ensured_topics_.size() >= max_remembered) ensured_topics_.clear();
  if (!ensured_topics_.insert(name).second) co_return;
  const auto weak = weak_from_this();
  const auto layout = settings_.create_topics.value_or(topic_layout{});
  auto& loop = host_.loop;
  auto current = client_;
  const auto made =
      co_await offload{loop, &loop.blocking_pool(),
                       [&] { return std::exchange(current, nullptr)->create_topic(name, layout); }};
  if (made || weak.expired()) co_return;
  host_.log(log::level::error, "the topic cannot be created", nullptr,
            {{"topic", name}, {"error", made.error().summary}});
  co_await sleep(loop, 5s);
  if (!weak.expired()) ensured_topics_.erase(name);
}

}  // namespace eddy::kafka
