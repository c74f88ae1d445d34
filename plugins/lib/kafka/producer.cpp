#include "plugins/lib/kafka/producer.hpp"

#include <algorithm>

#include "core/message/delivery.hpp"
#include "plugins/lib/kafka/client.hpp"
#include "plugins/lib/kafka/cluster_health.hpp"
#include "plugins/lib/kafka/pending_record.hpp"

namespace eddy::kafka {
namespace {

using namespace std::chrono_literals;
using metrics::kind;

constexpr metrics::family queued_records{"eddy_kafka_queued_records", kind::gauge,
                                         "Records that Kafka has yet to acknowledge."};
constexpr metrics::family connected_gauge{"eddy_kafka_connected", kind::gauge,
                                          "1 while a broker is connected."};

constexpr std::size_t max_unacknowledged = 50'000;

/// The longest that a queued record waits for the records in flight. Without this limit, one slow
/// partition would hold back the others.
constexpr auto max_linger = 50ms;

/// With a distant broker, idle partitions are served this many times in each round trip.
constexpr int sends_in_round_trip = 8;
/// More often, the extra batches would cost more than the wait.
constexpr duration min_linger = 2ms;

/// With more records in flight, librdkafka holds back a partition's next batch, and spins
/// meanwhile.
constexpr std::size_t max_pipelined_records = 4;

constexpr auto resend_backoff = 500ms;

constexpr auto revocation_check_interval = 250ms;

/// How long a revoked record may still wait for its delivery report. Failing it at once would often
/// cause a duplicate, because the input reads the message again.
constexpr auto revoked_record_timeout = 2s;

}  // namespace

std::size_t record::size() const {
  constexpr std::size_t batch_overhead = 128;
  constexpr std::size_t header_overhead = 10;
  auto total = batch_overhead + (key ? key->size() : 0) + (tombstone ? 0 : body->bytes.size());
  for (const auto& [name, content] : headers)
    total += header_overhead + name.size() + (content ? content->size() : 0);
  return total;
}

std::optional<error> producer_status::refusal() const {
  if (!connected) return error{fault::unavailable, "Kafka cannot be reached"};
  if (topic_unwritable) return error{fault::unavailable, "the Kafka topic cannot be written"};
  if (unacknowledged >= max_unacknowledged + stalled) {
    return error{fault::unavailable, "too many records are waiting for Kafka"};
  }
  return std::nullopt;
}

std::shared_ptr<producer> producer::start(producer_settings settings, const plugin::host& here,
                                          std::shared_ptr<producer_status> status) {
  auto started = std::make_shared<producer>(std::move(settings), here, std::move(status));
  started->connect();
  return started;
}

producer::producer(producer_settings settings, const plugin::host& here,
                   std::shared_ptr<producer_status> status)
    : settings_{std::move(settings)},
      host_{here},
      status_{std::move(status)},
      cluster_{std::make_shared<cluster_health>(here, "producer", [this] { on_cluster_update(); })},
      chooser_{settings_.method},
      linger_timer_{here.loop, [this] { produce_queued(); }},
      revocation_timer_{here.loop, [this] { fail_revoked(); }},
      stall_timer_{here.loop, [this] { report_stalled(); }},
      queue_meter_{here.meter(queued_records)},
      connected_meter_{here.meter(connected_gauge)} {}

producer::~producer() {
  if (!client_) return;
  client_->disable_callbacks();
  for (auto& unreported : pending_) client_->keep_alive(std::move(unreported.content.body));
  // Destroying the client blocks, so the blocking pool drops the last reference.
  host_.loop.blocking_pool().post([last = std::move(client_)] {});
}

void producer::connect() {
  const auto events_waiting = [&loop = host_.loop, weak = weak_from_this()] {
    loop.post([weak] {
      if (const auto self = weak.lock()) self->poll_events();
    });
  };
  auto fresh = std::make_shared<client>(settings_, events_waiting);
  cluster_->follow(fresh->monitor());
  if (client_) {
    client_->disable_callbacks();
    host_.loop.blocking_pool().post([failed = std::move(client_)] {});
  }
  client_ = std::move(fresh);
  client_failed_ = false;
  // librdkafka calls back only when its queue stops being empty, and the queue may already hold
  // events. Poll once to empty it.
  events_waiting();
}

future<result<void>> producer::send(record&& outgoing) {
  if (settings_.create_topics) ensure_topic(outgoing.topic);
  if (outgoing.revocation && !std::exchange(revocation_timer_armed_, true)) {
    revocation_timer_.set(from_now(revocation_check_interval));
  }
  if (outgoing.entry && !std::exchange(stall_timer_armed_, true)) {
    stall_timer_.set(from_now(stall_report_interval));
  }
  auto& next = pending_.emplace_back(std::move(outgoing));
  auto done = next.done.emplace().get_future();
  next.sequence = ++last_sequence_;
  next.position = std::prev(pending_.end());
  next.queued_at = clock::now();
  const auto& content = next.content;
  auto partition = content.partition;
  // A record must not overtake those of its topic that still wait for a partition.
  if (!partition && !queues_.contains({content.topic, no_partition})) {
    partition = choose_partition(content);
  }
  enqueue(next, partition.value_or(no_partition));
  ++status_->unacknowledged;
  queue_meter_.add();
  // An idempotent producer sends a partition nothing more while its records are unacknowledged, and
  // librdkafka 2.0 spins while it waits. Lingering here costs no CPU, and makes a fuller batch.
  if (in_flight_ == 0) {
    produce_soon();
  } else {
    produce_within(linger());
  }
  return done;
}

std::optional<std::int32_t> producer::choose_partition(const record& outgoing) {
  const auto is_busy = [&](std::int32_t partition) {
    const auto queue = queues_.find({outgoing.topic, partition});
    return queue != queues_.end() && queue->second.in_flight != 0;
  };
  // With a distant broker, a record that may go anywhere looks for a partition that is idle.
  int redraws = linger() < max_linger && chooser_.draws(outgoing.key) ? 8 : 0;
  for (;; chooser_.end_batch()) {
    const auto chosen = chooser_.choose(cluster_->view(), outgoing.topic, outgoing.key);
    if (!chosen || redraws-- == 0 || !is_busy(*chosen)) return chosen;
  }
}

void producer::enqueue(pending_record& waiting, std::int32_t partition) {
  waiting.queue = queues_.try_emplace({waiting.content.topic, partition}).first;
  auto& records = waiting.queue->second.queued[waiting.content.in_order ? 1 : 0];
  records.emplace_hint(records.end(), waiting.sequence, &waiting);
}

duration producer::linger() const {
  const auto share = round_trip_ / sends_in_round_trip;
  return share < min_linger ? max_linger : std::min<duration>(share, max_linger);
}

void producer::produce_soon() {
  if (std::exchange(produce_posted_, true)) return;
  host_.loop.post([weak = weak_from_this()] {
    const auto self = weak.lock();
    if (!self) return;
    self->produce_posted_ = false;
    self->produce_queued();
  });
}

void producer::produce_within(duration delay) {
  if (!std::exchange(linger_timer_armed_, true)) linger_timer_.set(from_now(delay));
}

void producer::produce_queued() {
  linger_timer_.cancel();
  linger_timer_armed_ = false;
  if (client_failed_) return;
  const auto in_flight_before = in_flight_;
  for (auto& [name, queue] : queues_) {
    for (auto& records : queue.queued) repartition(name, records);
  }
  failures failed;
  const auto now = clock::now();
  for (auto queue = queues_.begin(); queue != queues_.end();) {
    auto& state = queue->second;
    if (state.in_flight == 0 || state.stalled || now >= state.produced_at + max_linger) {
      produce_from(queue, false, failed);
      // An `in_order` record in flight may fail and be sent again. Later ones must not overtake it.
      if (state.in_order_in_flight == 0 && now >= state.resend_at)
        produce_from(queue, true, failed);
      state.produced_at = now;
    }
    if (state.waiting() != 0) produce_within(state.in_flight != 0 ? linger() : max_linger);
    queue = state.waiting() == 0 && state.in_flight == 0 ? queues_.erase(queue) : std::next(queue);
  }
  chooser_.end_batch();
  // The batch is complete, so librdkafka's own linger would only add latency.
  if (in_flight_ != in_flight_before) client_->flush(host_.loop.blocking_pool());
  // Completing a record resumes its sender, which may call `send`. So this comes last.
  for (auto& [pending, cause] : failed) complete(*pending, fail(std::move(cause)));
}

void producer::repartition(const partition_name& name, record_queue& records) {
  const auto& view = cluster_->view();
  if (records.empty()) return;
  if (name.number != no_partition) {
    const auto* topic = view.find(name.topic);
    const auto index = static_cast<std::size_t>(name.number);
    if (topic == nullptr || index >= topic->partitions.size()) return;
    if (view.available(topic->partitions[index])) return;
  }
  while (!records.empty()) {
    auto& next = *records.begin()->second;
    const auto& content = next.content;
    if (name.number != no_partition && (content.partition || chooser_.hashes(content.key))) return;
    const auto chosen = chooser_.choose(view, name.topic, content.key);
    if (!chosen) return;
    records.erase(records.begin());
    enqueue(next, *chosen);
  }
}

void producer::produce_from(queue_map::iterator queue, bool in_order, failures& failed) {
  const auto& name = queue->first;
  auto& state = queue->second;
  auto& records = state.queued[in_order ? 1 : 0];
  const auto now = clock::now();
  for (std::size_t bytes = 0, count = 0; !records.empty(); records.erase(records.begin())) {
    auto& next = *records.begin()->second;
    if (auto blocked = obstacle_of(name, next.queued_at)) {
      if (now < blocked->fail_at || (in_order && !blocked->cause.permanent())) return;
      failed.emplace_back(&next, std::move(blocked->cause));
      continue;
    }
    if (state.in_flight != 0 && (next.isolated || state.isolating)) return;
    bytes += next.content.size();
    if (++count > max_pipelined_records && bytes > settings_.max_batch_bytes) return;
    if (auto accepted = client_->produce(next.content, name.number, &next); !accepted) {
      auto cause = std::move(accepted.error());
      if (in_order && !cause.permanent()) return log_resend(state, cause);
      failed.emplace_back(&next, std::move(cause));
      continue;
    }
    if (state.in_flight++ == 0) state.produced_since_idle = 0;
    ++state.produced_since_idle;
    next.produced_at = now;
    state.in_order_in_flight += in_order ? 1 : 0;
    state.isolating = next.isolated;
    in_flight_ += state.stalled ? 0 : 1;
  }
}

void producer::log_resend(partition_queue& queue, const error& cause) {
  if (clock::now() < std::exchange(queue.resend_at, from_now(resend_backoff))) return;
  host_.log(log::level::warn, "sending records again", nullptr, {{"error", cause.summary}});
}

void producer::on_delivery_report(pending_record& sent, result<void> report) {
  const auto& name = sent.queue->first;
  auto& queue = sent.queue->second;
  --queue.in_flight;
  queue.in_order_in_flight -= sent.content.in_order ? 1 : 0;
  if (report || !sent.done) return complete(sent, std::move(report));
  auto& cause = report.error();
  if (cause.permanent()) {
    // A broker refuses a whole batch for one bad record, or for the total size. Unless this record
    // was alone in its batch, send it again alone.
    if (queue.produced_since_idle == 1) return complete(sent, std::move(report));
    sent.isolated = true;
  } else {
    cause = failure_at(name, cause.kind, cause.summary);
    if (!sent.content.in_order) return complete(sent, std::move(report));
    log_resend(queue, cause);
  }
  enqueue(sent, name.number);
}

void producer::complete(pending_record& sent, result<void> report) {
  --status_->unacknowledged;
  queue_meter_.add(-1);
  const auto done = sent.done;
  pending_.erase(sent.position);
  if (done) done->set(std::move(report));
}

void producer::fail_revoked() {
  const auto now = clock::now();
  revocation_timer_armed_ = false;
  std::vector<promise<result<void>>> expired;
  for (auto next = pending_.begin(); next != pending_.end();) {
    auto& pending = *next++;
    if (!pending.done || !pending.content.revocation) continue;
    if (*pending.content.revocation)
      pending.fail_at = std::min(pending.fail_at, now + revoked_record_timeout);
    if (now < pending.fail_at) {
      revocation_timer_armed_ = true;
      continue;
    }
    expired.push_back(*pending.done);
    pending.done.reset();
    auto& records = pending.queue->second.queued[pending.content.in_order ? 1 : 0];
    if (records.erase(pending.sequence) != 0) complete(pending, {});
  }
  if (revocation_timer_armed_) revocation_timer_.set(from_now(revocation_check_interval));
  for (const auto& done : expired) done.set(fail(revoked_error()));
}

void producer::poll_events() {
  const auto on_report = [this, now = clock::now()](void* opaque, result<void> report) {
    auto& sent = *static_cast<pending_record*>(opaque);
    const bool counted = !sent.queue->second.stalled;
    if (report) round_trip_ = now - sent.produced_at;
    on_delivery_report(sent, std::move(report));
    in_flight_ -= counted ? 1 : 0;
  };
  const auto on_error = [this](const std::string& reason, bool fatal) {
    if (warnings_.try_pass() || fatal) {
      host_.log(fatal ? log::level::error : log::level::warn, "Kafka error", nullptr,
                {{"error", reason}});
    }
    if (fatal && !std::exchange(client_failed_, true)) client_->purge();
  };
  client_->poll({on_report, on_error});
  if (in_flight_ != 0) return;
  if (client_failed_) {
    const auto unreported = [](const auto& entry) { return entry.second.in_flight != 0; };
    if (std::ranges::any_of(queues_, unreported)) return;
    try {
      connect();
    } catch (const std::exception& thrown) {
      return host_.pipeline.abort(host_.self.name() + ": " + thrown.what());
    }
  }
  produce_queued();
}

}  // namespace eddy::kafka
