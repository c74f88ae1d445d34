#include "plugins/kafka/producer.hpp"

#include "plugins/kafka/client.hpp"

namespace eddy::kafka {
namespace {

using namespace std::chrono_literals;
using metrics::kind;

constexpr metrics::family queued{"eddy_kafka_queued_records", kind::gauge,
                                 "Records that Kafka has yet to acknowledge."};
constexpr metrics::family up{"eddy_kafka_connected", kind::gauge, "1 while a broker is connected."};

constexpr std::size_t max_unacknowledged = 50'000;

/// Brokers close idle connections, and the next one is open within this time.
constexpr auto reconnect_grace = 300ms;

/// The longest that one slow partition may hold back the records of the others.
constexpr auto longest_hold = 50ms;

constexpr auto resend_gap = 500ms;

}  // namespace

std::size_t record::size() const {
  constexpr std::size_t batch_overhead = 128;
  constexpr std::size_t header_overhead = 10;
  auto total = batch_overhead + key.size() + body->bytes.size();
  for (const auto& [name, content] : headers)
    total += header_overhead + name.size() + content.size();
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

struct producer::ticket {
  record content;
  promise<result<void>> done;
  std::uint64_t arrival = 0;
  /// Whether it must go in a batch of its own, to learn if it is what a broker refused.
  bool alone = false;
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
      hand_over_timer_{here.loop, [this] { hand_over(); }},
      lost_timer_{here.loop, [this] { set_connected(false); }},
      queue_meter_{here.meter(queued)},
      up_meter_{here.meter(up)} {}

producer::~producer() {
  if (!client_) return;
  client_->silence();
  host_.loop.waiters().post([last = std::move(client_)] {});
}

void producer::connect() {
  const auto on_shard = [&loop = host_.loop, weak = weak_from_this()](auto action) {
    loop.post([weak, action] {
      if (const auto self = weak.lock()) action(*self);
    });
  };
  const auto events_waiting = [on_shard] { on_shard([](producer& self) { self.take_reports(); }); };
  const auto brokers_changed = [on_shard](int reachable) {
    on_shard([reachable](producer& self) { self.on_brokers(reachable); });
  };
  auto fresh =
      std::make_shared<client>(settings_, client::signals{events_waiting, brokers_changed});
  if (client_) {
    client_->silence();
    host_.loop.waiters().post([failed = std::move(client_)] {});
  }
  client_ = std::move(fresh);
  client_failed_ = false;
  // Events from before the callback was set would otherwise keep it from ever being called.
  events_waiting();
}

future<result<void>> producer::send(record outgoing) {
  auto next = std::make_unique<ticket>(std::move(outgoing), promise<result<void>>{}, ++arrivals_);
  auto done = next->done.get_future();
  held_.emplace_hint(held_.end(), arrivals_, std::move(next));
  ++status_->unacknowledged;
  queue_meter_.add();
  // An idempotent producer sends nothing more while records are unacknowledged, and librdkafka
  // 2.0 spins while it waits. Waiting here costs no CPU, and the held records leave as one batch.
  if (handed_over_ == 0 && held_.size() == 1) {
    hand_over();
  } else {
    hand_over_within(longest_hold);
  }
  return done;
}

void producer::hand_over_within(duration delay) {
  if (!std::exchange(hand_over_due_, true)) hand_over_timer_.set(from_now(delay));
}

void producer::hand_over() {
  hand_over_timer_.cancel();
  hand_over_due_ = false;
  if (client_failed_) return;
  if (handed_over_ == 0) company_ = 0;
  // Only with none outstanding can a failure not put an earlier record behind a later one.
  bool in_order_may_go = in_order_handed_over_ == 0 && clock::now() >= resend_at_;
  std::vector<std::pair<std::unique_ptr<ticket>, error>> refused;
  for (auto place = held_.begin(); place != held_.end();) {
    auto& next = place->second;
    const bool in_order = next->content.in_order;
    const bool alone = next->alone;
    if ((in_order && !in_order_may_go) || (alone && handed_over_ != 0)) {
      in_order_may_go &= !in_order;
      ++place;
      continue;
    }
    if (auto accepted = client_->produce(next->content, next.get()); accepted) {
      std::ignore = next.release();
      ++handed_over_;
      ++company_;
      in_order_handed_over_ += in_order ? 1 : 0;
    } else {
      in_order_may_go &= !in_order;
      // It never joined a batch, so the verdict is its own.
      next->alone = accepted.error().permanent();
      refused.emplace_back(std::move(next), std::move(accepted.error()));
    }
    place = held_.erase(place);
    if (alone) break;
  }
  for (auto& [one, cause] : refused) on_verdict(std::move(one), fail(std::move(cause)));
  if (!held_.empty()) hand_over_within(longest_hold);
}

void producer::on_verdict(std::unique_ptr<ticket> sent, result<void> verdict) {
  if (verdict) return settle(std::move(sent), {});
  const auto& cause = verdict.error();
  if (cause.permanent()) {
    // A broker refuses a whole batch for one of its records, or for their size together.
    if (sent->alone || company_ == 1) return settle(std::move(sent), std::move(verdict));
    sent->alone = true;
  } else {
    watch_cluster();
    if (!sent->content.in_order) return settle(std::move(sent), std::move(verdict));
    if (clock::now() >= std::exchange(resend_at_, from_now(resend_gap))) {
      host_.log(log::level::warn, "sending records again", nullptr, {{"error", cause.summary}});
    }
  }
  const auto arrival = sent->arrival;
  held_.emplace(arrival, std::move(sent));
}

void producer::settle(std::unique_ptr<ticket> sent, result<void> verdict) {
  --status_->unacknowledged;
  queue_meter_.add(-1);
  sent->content.body.reset();
  sent->done.set(std::move(verdict));
}

void producer::take_reports() {
  const auto on_report = [this](void* token, result<void> verdict) {
    std::unique_ptr<ticket> sent{static_cast<ticket*>(token)};
    in_order_handed_over_ -= sent->content.in_order ? 1 : 0;
    on_verdict(std::move(sent), std::move(verdict));
    --handed_over_;
  };
  const auto on_error = [this](const std::string& reason, bool fatal) {
    if (fatal || clock::now() >= quiet_until_) {
      host_.log(fatal ? log::level::error : log::level::warn, "Kafka error", nullptr,
                {{"error", reason}});
      quiet_until_ = from_now(5s);
    }
    if (fatal && !std::exchange(client_failed_, true)) client_->purge();
  };
  client_->drain({on_report, on_error});
  if (handed_over_ != 0) return;
  if (client_failed_) {
    try {
      connect();
    } catch (const std::exception& thrown) {
      return host_.pipeline.abort(host_.self.name() + ": " + thrown.what());
    }
  }
  hand_over();
}

void producer::on_brokers(int reachable) {
  any_broker_ = reachable != 0;
  if (!any_broker_) {
    lost_timer_.set(from_now(reconnect_grace));
    return;
  }
  lost_timer_.cancel();
  if (!status_->connected) watch_cluster();
}

void producer::set_connected(bool connected) {
  if (status_->connected.exchange(connected) == connected) return;
  up_meter_.set(connected ? 1 : 0);
  host_.log(connected ? log::level::info : log::level::error,
            connected ? "connected to Kafka" : "lost the connection to Kafka");
}

// A broker that wants a sign-in accepts a connection without one, so only an answer is proof.
detached producer::watch_cluster() {
  if (std::exchange(watching_, true)) co_return;
  const auto weak = weak_from_this();
  const auto topic = settings_.topic;
  auto& loop = host_.loop;
  // A topic that is being created on first use is missing for a moment, and records can wait.
  const auto patience = from_now(2s);
  while (any_broker_) {
    auto asked = client_;
    const auto verdict = co_await elsewhere{
        loop, &loop.waiters(), [&] { return std::exchange(asked, nullptr)->ask_about(topic); }};
    if (weak.expired()) co_return;
    if (verdict && any_broker_) set_connected(true);
    if (verdict && *verdict) {
      status_->topic_missing = false;
      break;
    }
    if (verdict && clock::now() >= patience && !status_->topic_missing.exchange(true)) {
      host_.log(log::level::error, "the topic cannot be written", nullptr,
                {{"topic", topic.value_or("")}, {"error", verdict->error().summary}});
    }
    co_await sleep(loop, 250ms);
    if (weak.expired()) co_return;
  }
  watching_ = false;
}

}  // namespace eddy::kafka
