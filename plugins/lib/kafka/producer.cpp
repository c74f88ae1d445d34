#include "plugins/lib/kafka/producer.hpp"

#include "core/message/delivery.hpp"
#include "plugins/lib/kafka/client.hpp"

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

/// So few records mean little load, where waiting for a fuller batch would only add latency.
constexpr std::size_t most_hurried = 16;

constexpr auto resend_gap = 500ms;

constexpr auto revocation_check_gap = 250ms;

/// Giving up on a recalled record that is about to be stored would only get it sent twice.
constexpr auto revocation_patience = 2s;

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

struct producer::ticket {
  record content;
  /// Empty once the sender has its verdict, which may be before librdkafka is done with the body.
  std::optional<promise<result<void>>> done;
  std::uint64_t arrival = 0;
  tickets::iterator place;
  instant give_up_at = never;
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
      revocation_timer_{here.loop, [this] { give_up_revoked(); }},
      lost_timer_{here.loop, [this] { set_connected(false); }},
      queue_meter_{here.meter(queued)},
      up_meter_{here.meter(up)} {}

producer::~producer() {
  if (!client_) return;
  client_->silence();
  for (auto& given_up : tickets_) client_->adopt(std::move(given_up.content.body));
  host_.loop.blocking_pool().post([last = std::move(client_)] {});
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
    host_.loop.blocking_pool().post([failed = std::move(client_)] {});
  }
  client_ = std::move(fresh);
  client_failed_ = false;
  // Events from before the callback was set would otherwise keep it from ever being called.
  events_waiting();
}

future<result<void>> producer::send(record&& outgoing) {
  if (settings_.create_topics) ensure_topic(outgoing.topic);
  if (outgoing.revocation && !std::exchange(revocation_check_due_, true)) {
    revocation_timer_.set(from_now(revocation_check_gap));
  }
  auto& next = tickets_.emplace_back(std::move(outgoing));
  auto done = next.done.emplace().get_future();
  next.arrival = ++arrivals_;
  next.place = std::prev(tickets_.end());
  held_.emplace_hint(held_.end(), arrivals_, &next);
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
  std::vector<std::pair<ticket*, error>> refused;
  for (auto place = held_.begin(); place != held_.end();) {
    auto* next = place->second;
    const bool in_order = next->content.in_order;
    const bool alone = next->alone;
    if ((in_order && !in_order_may_go) || (alone && handed_over_ != 0)) {
      in_order_may_go &= !in_order;
      ++place;
      continue;
    }
    if (auto accepted = client_->produce(next->content, next); accepted) {
      ++handed_over_;
      ++company_;
      in_order_handed_over_ += in_order ? 1 : 0;
    } else {
      in_order_may_go &= !in_order;
      // It never joined a batch, so the verdict is its own.
      next->alone = accepted.error().permanent();
      refused.emplace_back(next, std::move(accepted.error()));
    }
    place = held_.erase(place);
    if (alone) break;
  }
  if (handed_over_ != 0 && company_ <= most_hurried) client_->hurry(host_.loop.blocking_pool());
  for (auto& [one, cause] : refused) on_verdict(*one, fail(std::move(cause)));
  if (!held_.empty()) hand_over_within(longest_hold);
}

void producer::on_verdict(ticket& sent, result<void> verdict) {
  if (verdict || !sent.done) return settle(sent, std::move(verdict));
  const auto& cause = verdict.error();
  if (cause.permanent()) {
    // A broker refuses a whole batch for one of its records, or for their size together.
    if (sent.alone || company_ == 1) return settle(sent, std::move(verdict));
    sent.alone = true;
  } else {
    watch_cluster();
    if (!sent.content.in_order) return settle(sent, std::move(verdict));
    if (clock::now() >= std::exchange(resend_at_, from_now(resend_gap))) {
      host_.log(log::level::warn, "sending records again", nullptr, {{"error", cause.summary}});
    }
  }
  held_.emplace(sent.arrival, &sent);
}

void producer::settle(ticket& sent, result<void> verdict) {
  --status_->unacknowledged;
  queue_meter_.add(-1);
  const auto done = sent.done;
  tickets_.erase(sent.place);
  if (done) done->set(std::move(verdict));
}

void producer::give_up_revoked() {
  const auto now = clock::now();
  revocation_check_due_ = false;
  std::vector<promise<result<void>>> over;
  for (auto next = tickets_.begin(); next != tickets_.end();) {
    auto& one = *next++;
    if (!one.done || !one.content.revocation) continue;
    if (*one.content.revocation)
      one.give_up_at = std::min(one.give_up_at, now + revocation_patience);
    if (now < one.give_up_at) {
      revocation_check_due_ = true;
      continue;
    }
    over.push_back(*one.done);
    one.done.reset();
    if (held_.erase(one.arrival) != 0) settle(one, {});
  }
  if (revocation_check_due_) revocation_timer_.set(from_now(revocation_check_gap));
  for (const auto& done : over) done.set(fail(revoked_error()));
}

void producer::take_reports() {
  const auto on_report = [this](void* token, result<void> verdict) {
    auto& sent = *static_cast<ticket*>(token);
    in_order_handed_over_ -= sent.content.in_order ? 1 : 0;
    on_verdict(sent, std::move(verdict));
    --handed_over_;
  };
  const auto on_error = [this](const std::string& reason, bool fatal) {
    if (warnings_.try_pass() || fatal) {
      host_.log(fatal ? log::level::error : log::level::warn, "Kafka error", nullptr,
                {{"error", reason}});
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
    if (topic && settings_.create_topics) ensure_topic(*topic);
    auto asked = client_;
    const auto verdict = co_await offload{loop, &loop.blocking_pool(), [&] {
                                            return std::exchange(asked, nullptr)->ask_about(topic);
                                          }};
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

// Records need not wait for this: librdkafka keeps them for a while, for their topic to appear.
detached producer::ensure_topic(std::string name) {
  constexpr std::size_t max_remembered = 10'000;
  if (ensured_topics_.size() >= max_remembered) ensured_topics_.clear();
  if (!ensured_topics_.insert(name).second) co_return;
  const auto weak = weak_from_this();
  const auto layout = settings_.create_topics.value_or(topic_layout{});
  auto& loop = host_.loop;
  auto asked = client_;
  const auto made = co_await offload{loop, &loop.blocking_pool(), [&] {
                                       return std::exchange(asked, nullptr)->create(name, layout);
                                     }};
  if (made || weak.expired()) co_return;
  host_.log(log::level::error, "the topic cannot be created", nullptr,
            {{"topic", name}, {"error", made.error().summary}});
  co_await sleep(loop, 5s);
  if (!weak.expired()) ensured_topics_.erase(name);
}

}  // namespace eddy::kafka
