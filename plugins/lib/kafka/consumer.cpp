#include "plugins/lib/kafka/consumer.hpp"

#include <thread>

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
      session_{std::make_shared<session>(std::move(settings))},
      paused_meter_{here.meter(paused_partitions)} {}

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

void consumer::report(const std::string& reason, bool fatal) {
  if (fatal) return host_.pipeline.abort(host_.self.name() + ": " + reason);
  if (!warnings_.try_pass()) return;
  host_.log(log::level::warn, "Kafka error", nullptr, {{"error", reason}});
}

}  // namespace eddy::kafka
