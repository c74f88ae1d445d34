#include "plugins/lib/kafka/consumer.hpp"

#include <thread>

#include <fmt/core.h>

#include "plugins/lib/kafka/cluster_health.hpp"
#include "plugins/lib/kafka/consumer_session.hpp"

namespace eddy::kafka {
namespace {

constexpr metrics::family paused_partitions{
    "eddy_kafka_paused_partitions", metrics::kind::gauge,
    "Partitions that are not being fetched, since enough of their records wait."};

}  // namespace

consumer::consumer(consumer_settings settings, const plugin::host& here, consumer_events events)
    : host_{here},
      events_{std::move(events)},
      topics_{settings.topics},
      session_{std::make_shared<session>(std::move(settings))},
      cluster_{std::make_shared<cluster_health>(here, "consumer", [this] { on_cluster_update(); })},
      paused_meter_{here.meter(paused_partitions)} {
  cluster_->follow(session_->monitor());
}

consumer::~consumer() {
  session_->stop();
  session_->set_owner(nullptr, {});
  // The process waits for the blocking pool before it exits, so the session can leave its group.
  host_.loop.blocking_pool().post([last = std::move(session_), started = started_] {
    if (started) last->await_end();
  });
}

void consumer::start() {
  if (std::exchange(started_, true)) return;
  session_->set_owner(&host_.loop, weak_from_this());
  // The thread is detached, because librdkafka cannot be interrupted while it waits for an
  // unreachable cluster.
  std::thread{[running = session_] { running->run(); }}.detach();
}

void consumer::mark_consumed(const fetched_record& record) {
  const auto resume_at = record.from->read_ahead / 2;
  const auto before = record.from->buffered_bytes.fetch_sub(record.weight);
  if (before > resume_at && before - record.weight <= resume_at) session_->wake();
}

void consumer::store_offset(const partition_assignment& partition, std::int64_t offset) {
  session_->store_offset(partition.name, offset);
}

void consumer::release() { session_->release(); }

future<void> consumer::close() {
  session_->stop();
  if (!started_) closed_.set();
  return closed_.get_future();
}

std::optional<outage> consumer::find_outage() const {
  const auto& view = cluster_->view();
  if (auto unreachable = view.cluster_outage()) return unreachable;
  if (!refusal_.empty()) return outage{refusal_, instant{}};
  const auto topic_outage = [&](const std::string& name) -> std::optional<outage> {
    const auto* topic = view.find(name);
    auto down = topic != nullptr ? view.outage_of(*topic) : outage{{}, never};
    if (down) down->reason = fmt::format("Kafka topic {}: {}", name, down->reason);
    return down;
  };
  for (const auto& name : topics_.whole) {
    if (auto down = topic_outage(name)) return down;
  }
  // Explicit partitions must all exist, and one of them must be available.
  std::optional<outage> latest;
  bool any_available = false;
  for (const auto& [name, number] : topics_.partitions) {
    const auto* topic = view.find(name);
    if (topic == nullptr || topic->partitions.empty()) return topic_outage(name);
    const bool exists = number < std::ssize(topic->partitions);
    auto down = exists ? view.outage_of(topic->partitions[static_cast<std::size_t>(number)])
                       : outage{"there is no such partition", instant{}};
    any_available |= !down;
    if (!down) continue;
    down->reason = fmt::format("Kafka topic {}, partition {}: {}", name, number, down->reason);
    if (!exists) return down;
    if (!latest || down->since > latest->since) latest = std::move(down);
  }
  return any_available ? std::nullopt : latest;
}

void consumer::on_cluster_update() {
  if (!events_.health) return;
  const auto down = find_outage();
  if (!down) return events_.health(std::nullopt);
  if (clock::now() >= later(down->since, outage_grace)) events_.health(down->reason);
}

void consumer::report(const std::string& reason, bool fatal) {
  if (fatal) return host_.pipeline.abort(host_.self.name() + ": " + reason);
  if (!warnings_.try_pass()) return;
  host_.log(log::level::warn, "Kafka error", nullptr, {{"error", reason}});
}

}  // namespace eddy::kafka
