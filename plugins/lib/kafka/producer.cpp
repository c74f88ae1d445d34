#include "plugins/lib/kafka/producer.hpp"

#include "core/message/delivery.hpp"
#include "plugins/lib/kafka/client.hpp"

namespace eddy::kafka {
namespace {

using namespace std::chrono_literals;
using metrics::kind;

constexpr metrics::family queued_records{"eddy_kafka_queued_records", kind::gauge,
                                         "Records that Kafka has yet to acknowledge."};
constexpr metrics::family connected_gauge{"eddy_kafka_connected", kind::gauge,
                                          "1 while a broker is connected."};

constexpr std::size_t max_unacknowledged = 50'000;

/// How long no broker may be connected before that counts as an outage. Brokers close idle
/// connections, and librdkafka reconnects within this time.
constexpr auto reconnect_grace = 300ms;

/// The longest that a queued record waits for the records in flight. Without this limit, one slow
/// partition would hold back the others.
constexpr auto max_linger = 50ms;

/// A batch of up to this many records is flushed immediately. So few records mean a light load,
/// under which waiting for a fuller batch would only add latency.
constexpr std::size_t max_records_to_flush = 16;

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
  if (topic_missing) return error{fault::unavailable, "the Kafka topic cannot be written"};
  if (unacknowledged >= max_unacknowledged) {
    return error{fault::unavailable, "too many records are waiting for Kafka"};
  }
  return std::nullopt;
}

/// A record from `send` until its final delivery report.
struct producer::pending_record {
  record content;
  /// Empty once the sender has its result. A revoked record can fail while it is still in flight,
  /// and must then stay here because librdkafka borrows its body.
  std::optional<promise<result<void>>> done;
  std::uint64_t sequence = 0;
  /// Where this record is in `pending_`.
  pending_list::iterator position;
  /// Set once the record is seen to be revoked.
  instant fail_at = never;
  /// Whether the record must be sent alone, to learn if it is why a broker refused a batch.
  bool isolated = false;
};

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
      linger_timer_{here.loop, [this] { produce_queued(); }},
      revocation_timer_{here.loop, [this] { fail_revoked(); }},
      disconnect_timer_{here.loop, [this] { set_connected(false); }},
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
  const auto on_shard = [&loop = host_.loop, weak = weak_from_this()](auto action) {
    loop.post([weak, action] {
      if (const auto self = weak.lock()) action(*self);
    });
  };
  const auto events_waiting = [on_shard] { on_shard([](producer& self) { self.poll_events(); }); };
  const auto brokers_changed = [on_shard](int reachable) {
    on_shard([reachable](producer& self) { self.on_brokers_changed(reachable); });
  };
  auto fresh =
      std::make_shared<client>(settings_, client::callbacks{events_waiting, brokers_changed});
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
  auto& next = pending_.emplace_back(std::move(outgoing));
  auto done = next.done.emplace().get_future();
  next.sequence = ++last_sequence_;
  next.position = std::prev(pending_.end());
  queued_.emplace_hint(queued_.end(), last_sequence_, &next);
  ++status_->unacknowledged;
  queue_meter_.add();
  // An idempotent producer sends nothing more while records are unacknowledged, and librdkafka 2.0
  // spins while it waits. Lingering here costs no CPU, and the queue then leaves as one batch.
  if (in_flight_ == 0 && queued_.size() == 1) {
    produce_queued();
  } else {
    produce_within(max_linger);
  }
  return done;
}

void producer::produce_within(duration delay) {
  if (!std::exchange(linger_timer_armed_, true)) linger_timer_.set(from_now(delay));
}

void producer::produce_queued() {
  linger_timer_.cancel();
  linger_timer_armed_ = false;
  if (client_failed_) return;
  if (in_flight_ == 0) produced_since_idle_ = 0;
  // An `in_order` record in flight may fail and be sent again. Later ones must not overtake it.
  bool may_send_in_order = in_order_in_flight_ == 0 && clock::now() >= resend_at_;
  std::vector<std::pair<pending_record*, error>> refused;
  for (auto position = queued_.begin(); position != queued_.end();) {
    auto* next = position->second;
    const bool in_order = next->content.in_order;
    const bool isolated = next->isolated;
    if ((in_order && !may_send_in_order) || (isolated && in_flight_ != 0)) {
      may_send_in_order &= !in_order;
      ++position;
      continue;
    }
    if (auto accepted = client_->produce(next->content, next); accepted) {
      ++in_flight_;
      ++produced_since_idle_;
      in_order_in_flight_ += in_order ? 1 : 0;
    } else {
      may_send_in_order &= !in_order;
      // The record never joined a batch, so a permanent failure is its own and needs no second try.
      next->isolated = accepted.error().permanent();
      refused.emplace_back(next, std::move(accepted.error()));
    }
    position = queued_.erase(position);
    if (isolated) break;
  }
  if (in_flight_ != 0 && produced_since_idle_ <= max_records_to_flush)
    client_->flush(host_.loop.blocking_pool());
  for (auto& [pending, cause] : refused) on_delivery_report(*pending, fail(std::move(cause)));
  if (!queued_.empty()) produce_within(max_linger);
}

void producer::on_delivery_report(pending_record& sent, result<void> report) {
  if (report || !sent.done) return complete(sent, std::move(report));
  const auto& cause = report.error();
  if (cause.permanent()) {
    // A broker refuses a whole batch for one bad record, or for the total size. Unless this record
    // was alone in its batch, send it again alone.
    if (sent.isolated || produced_since_idle_ == 1) return complete(sent, std::move(report));
    sent.isolated = true;
  } else {
    probe_cluster();
    if (!sent.content.in_order) return complete(sent, std::move(report));
    if (clock::now() >= std::exchange(resend_at_, from_now(resend_backoff))) {
      host_.log(log::level::warn, "sending records again", nullptr, {{"error", cause.summary}});
    }
  }
  queued_.emplace(sent.sequence, &sent);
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
    if (queued_.erase(pending.sequence) != 0) complete(pending, {});
  }
  if (revocation_timer_armed_) revocation_timer_.set(from_now(revocation_check_interval));
  for (const auto& done : expired) done.set(fail(revoked_error()));
}

void producer::poll_events() {
  const auto on_report = [this](void* opaque, result<void> report) {
    auto& sent = *static_cast<pending_record*>(opaque);
    in_order_in_flight_ -= sent.content.in_order ? 1 : 0;
    on_delivery_report(sent, std::move(report));
    --in_flight_;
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
    try {
      connect();
    } catch (const std::exception& thrown) {
      return host_.pipeline.abort(host_.self.name() + ": " + thrown.what());
    }
  }
  produce_queued();
}

void producer::on_brokers_changed(int reachable) {
  any_broker_up_ = reachable != 0;
  if (!any_broker_up_) {
    disconnect_timer_.set(from_now(reconnect_grace));
    return;
  }
  disconnect_timer_.cancel();
  if (!status_->connected) probe_cluster();
}

void producer::set_connected(bool connected) {
  if (status_->connected.exchange(connected) == connected) return;
  connected_meter_.set(connected ? 1 : 0);
  host_.log(connected ? log::level::info : log::level::error,
            connected ? "connected to Kafka" : "lost the connection to Kafka");
}

// A broker that requires SASL accepts a connection without it. Only an answer to a request proves
// that the producer is connected.
detached producer::probe_cluster() {
  if (std::exchange(probing_, true)) co_return;
  const auto weak = weak_from_this();
  const auto topic = settings_.topic;
  auto& loop = host_.loop;
  // A topic that is created on first use is missing for a moment, which is not an error yet.
  const auto missing_after = from_now(2s);
  while (any_broker_up_) {
    if (topic && settings_.create_topics) ensure_topic(*topic);
    auto current = client_;
    const auto checked =
        co_await offload{loop, &loop.blocking_pool(),
                         [&] { return std::exchange(current, nullptr)->check_topic(topic); }};
    if (weak.expired()) co_return;
    if (checked && any_broker_up_) set_connected(true);
    if (checked && *checked) {
      status_->topic_missing = false;
      break;
    }
    if (checked && clock::now() >= missing_after && !status_->topic_missing.exchange(true)) {
      host_.log(log::level::error, "the topic cannot be written", nullptr,
                {{"topic", topic.value_or("")}, {"error", checked->error().summary}});
    }
    co_await sleep(loop, 250ms);
    if (weak.expired()) co_return;
  }
  probing_ = false;
}

// Records need not wait for this, because librdkafka holds them until their topic appears.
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
