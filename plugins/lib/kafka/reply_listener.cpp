#include "plugins/lib/kafka/reply_listener.hpp"

#include "plugins/lib/kafka/request_reply.hpp"

namespace eddy::kafka {
namespace {

constexpr metrics::family awaited_replies{"eddy_kafka_awaited_replies", metrics::kind::gauge,
                                          "Requests that wait for a reply."};
constexpr metrics::family ignored_replies{"eddy_kafka_ignored_replies_total",
                                          metrics::kind::counter,
                                          "Replies that were late, repeated or for another front."};

/// The sweep can be coarse, because the caller's connection enforces the exact deadline.
constexpr auto sweep_interval = std::chrono::milliseconds{100};

}  // namespace

reply_listener::reply_listener(named_values properties, const std::string& topic,
                               const plugin::host& here,
                               std::shared_ptr<std::atomic<bool>> listening)
    : awaited_meter_{here.meter(awaited_replies)},
      ignored_meter_{here.meter(ignored_replies)},
      sweeper_{here.loop, [this] { sweep(); }},
      consumer_{std::make_shared<consumer>(
          consumer_settings{std::move(properties), {.whole = {topic}}}, here,
          consumer_events{[listening = std::move(listening)](std::size_t) { *listening = true; },
                          std::bind_front(&reply_listener::on_fetched, this)})} {
  consumer_->start();
}

future<result<fetched_record>> reply_listener::expect(const std::string& correlation_id,
                                                      std::shared_ptr<const exchange> origin,
                                                      instant deadline) {
  if (awaited_.empty()) sweeper_.set(from_now(sweep_interval));
  awaited_meter_.add();
  const auto added = awaited_.emplace(correlation_id, awaited{std::move(origin), deadline}).first;
  return added->second.done.get_future();
}

void reply_listener::cancel(const std::string& correlation_id, error cause) {
  complete(correlation_id, fail(std::move(cause)));
}

void reply_listener::on_fetched(std::vector<fetched_record> replies) {
  for (auto& reply : replies) {
    consumer_->mark_consumed(reply);
    const std::string id{reply.header(correlation_header).value_or("")};
    if (!complete(id, std::move(reply))) ignored_meter_.add();
  }
}

void reply_listener::sweep() {
  const auto now = clock::now();
  std::vector<std::string> expired;
  for (const auto& [id, one] : awaited_) {
    if (now >= one.deadline || one.origin->abandoned()) expired.push_back(id);
  }
  for (const auto& id : expired) cancel(id, {fault::timeout, "no reply came in time"});
  if (!awaited_.empty()) sweeper_.set(from_now(sweep_interval));
}

bool reply_listener::complete(std::string_view correlation_id, result<fetched_record> reply) {
  const auto found = awaited_.find(correlation_id);
  if (found == awaited_.end()) return false;
  const auto done = found->second.done;
  awaited_.erase(found);
  awaited_meter_.add(-1);
  done.set(std::move(reply));
  return true;
}

}  // namespace eddy::kafka
