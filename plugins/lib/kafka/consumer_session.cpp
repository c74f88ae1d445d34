#include "plugins/lib/kafka/consumer_session.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace eddy::kafka {
namespace {

using namespace std::chrono_literals;

/// The bytes fetched ahead are divided among the partitions, within these bounds for each.
constexpr std::size_t total_read_ahead = std::size_t{32} << 20U;
constexpr std::size_t min_read_ahead = std::size_t{256} << 10U;
constexpr std::size_t max_read_ahead = std::size_t{4} << 20U;

/// How many events are handled before their records are posted to the shard.
constexpr int max_events_per_poll = 512;

constexpr auto leave_group_timeout = 5s;

void require(rd_kafka_resp_err_t code) {
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) throw std::runtime_error{rd_kafka_err2str(code)};
}

void ignore_error(rd_kafka_error_t* failure) {
  if (failure != nullptr) rd_kafka_error_destroy(failure);
}

std::span<rd_kafka_topic_partition_t> items_of(const rd_kafka_topic_partition_list_t& list) {
  return {list.elems, static_cast<std::size_t>(list.cnt)};
}

/// Whether the cluster will not let this client join its group or fetch, though metadata shows no
/// problem.
bool refuses_consumer(rd_kafka_resp_err_t code) {
  return code == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED ||
         code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
         code == RD_KAFKA_RESP_ERR_INVALID_GROUP_ID ||
         code == RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT ||
         code == RD_KAFKA_RESP_ERR_INCONSISTENT_GROUP_PROTOCOL;
}

named_values consumer_properties(const consumer_settings& settings) {
  auto all = settings.properties;
  const bool grouped = !settings.group.empty();
  all.insert(
      all.end(),
      {{"enable.auto.offset.store", "false"},
       // The reset also applies when retention has deleted an offset, and `latest` would then lose
       // records.
       {"auto.offset.reset", "earliest"},
       {"enable.partition.eof", grouped ? "true" : "false"},
       {"allow.auto.create.topics", "true"},
       {"topic.metadata.refresh.interval.ms", "30000"},
       // A resumed partition must wait for the fetch that is in flight for the other partitions.
       {"fetch.wait.max.ms", "100"},
       {"fetch.error.backoff.ms", "100"},
       // Fetches are small, because pausing discards what was fetched past the read-ahead.
       {"max.partition.fetch.bytes", std::to_string(min_read_ahead)},
       {"fetch.max.bytes", std::to_string(2 * max_read_ahead)}});
  if (grouped) all.emplace_back("group.id", settings.group);
  return all;
}

}  // namespace

consumer::session::session(consumer_settings settings) : settings_{std::move(settings)} {
  constexpr int wanted =
      RD_KAFKA_EVENT_ERROR | RD_KAFKA_EVENT_REBALANCE | RD_KAFKA_EVENT_OFFSET_COMMIT;
  auto conf = make_conf(consumer_properties(settings_), wanted);
  monitor_->attach(conf.get());
  handle_.reset(make_handle(RD_KAFKA_CONSUMER, std::move(conf)));
  if (settings_.group.empty()) {
    events_.reset(rd_kafka_queue_get_main(handle_.get()));
  } else {
    rd_kafka_poll_set_consumer(handle_.get());
    events_.reset(rd_kafka_queue_get_consumer(handle_.get()));
  }
  for (const auto& topic : settings_.topics.whole) monitor_->request(topic);
  for (const auto& [topic, number] : settings_.topics.partitions) monitor_->request(topic);
  monitor_->start(handle_.get());
}

void consumer::session::destroy_handle(rd_kafka_t* handle) {
  rd_kafka_destroy_flags(handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

auto consumer::session::list_of(const partition_name& name, std::int64_t offset) -> owned_list {
  owned_list list{rd_kafka_topic_partition_list_new(1)};
  rd_kafka_topic_partition_list_add(list.get(), name.topic.c_str(), name.number)->offset = offset;
  return list;
}

void consumer::session::set_owner(scheduler* loop, std::weak_ptr<consumer> owner) {
  const std::lock_guard lock{mutex_};
  loop_ = loop;
  owner_ = std::move(owner);
}

void consumer::session::post(std::function<void(consumer&)> action) {
  const std::lock_guard lock{mutex_};
  if (loop_ == nullptr) return;
  loop_->post([owner = owner_, action = std::move(action)] {
    if (const auto self = owner.lock()) action(*self);
  });
}

void consumer::session::report(std::string reason, bool fatal) {
  post([reason = std::move(reason), fatal](consumer& owner) { owner.report(reason, fatal); });
}

void consumer::session::store_offset(const partition_name& name, std::int64_t offset) {
  if (settings_.group.empty()) return;
  const auto list = list_of(name, offset);
  const std::lock_guard lock{mutex_};
  if (handle_) rd_kafka_offsets_store(handle_.get(), list.get());
}

void consumer::session::release() {
  released_ = true;
  wake();
}

void consumer::session::stop() {
  stopping_ = true;
  wake();
}

void consumer::session::wake() {
  const std::lock_guard lock{mutex_};
  if (events_) rd_kafka_queue_yield(events_.get());
}

void consumer::session::run() {
  const bool follows = settings_.group.empty() && !settings_.topics.whole.empty();
  try {
    begin();
    while (!stopping_) {
      if (follows) follow_topic();
      poll_events();
      if (pending_assignment_ && !stopping_) try_assignment();
      if (!stopping_ && released_.exchange(false)) unassign();
      for (auto at = fetch_states_.begin(); paused_ != 0 && at != fetch_states_.end(); ++at) {
        auto& state = at->second;
        if (state.paused && state.assignment->buffered_bytes <= state.assignment->read_ahead / 2)
          resume(state);
      }
    }
  } catch (const std::exception& thrown) {
    report(thrown.what(), true);
  }
  const bool left = leave_group();
  if (left) destroy();
  post([left](consumer& owner) {
    if (!left) {
      owner.host_.log(log::level::warn,
                      "Kafka did not confirm the last offsets, so some records may be read again");
    }
    owner.closed_.set();
  });
  ended_ = true;
  ended_.notify_all();
  if (!left) destroy();
}

void consumer::session::begin() {
  const auto& [whole, partitions] = settings_.topics;
  if (settings_.group.empty()) {
    const auto start = settings_.from_oldest ? RD_KAFKA_OFFSET_BEGINNING : RD_KAFKA_OFFSET_END;
    for (const auto& name : partitions) consume_without_group(name, start, partitions.size());
    if (!partitions.empty()) post_assigned();
    return;
  }
  const owned_list list{rd_kafka_topic_partition_list_new(0)};
  for (const auto& topic : whole) {
    rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), RD_KAFKA_PARTITION_UA);
  }
  for (const auto& [topic, number] : partitions) {
    rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), number);
  }
  if (whole.empty()) return assign(*list);
  require(rd_kafka_subscribe(handle_.get(), list.get()));
}

void consumer::session::poll_events() {
  // `wake` interrupts the poll. The timeout is only for periodic work, such as `follow_topic`.
  constexpr int idle_ms = 500;
  for (int polled = 0; polled < max_events_per_poll; ++polled) {
    const owned_event event{rd_kafka_queue_poll(events_.get(), polled == 0 ? idle_ms : 0)};
    if (!event) break;
    handle(event.get());
  }
  post_fetched();
}

void consumer::session::handle(rd_kafka_event_t* event) {
  const auto code = rd_kafka_event_error(event);
  switch (rd_kafka_event_type(event)) {
    case RD_KAFKA_EVENT_FETCH:
      if (const auto* raw = rd_kafka_event_message_next(event)) on_record(*raw);
      break;
    case RD_KAFKA_EVENT_REBALANCE:
      post_fetched();
      if (code == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS) {
        assign(*rd_kafka_event_topic_partition_list(event));
      } else {
        revoking_ = true;
        pending_assignment_.reset();
        const bool lost = rd_kafka_assignment_lost(handle_.get()) != 0;
        post([lost](consumer& owner) { owner.events_.revoked(lost); });
      }
      break;
    case RD_KAFKA_EVENT_OFFSET_COMMIT:
      if (code != RD_KAFKA_RESP_ERR_NO_ERROR && code != RD_KAFKA_RESP_ERR__NO_OFFSET) {
        report(fmt::format("cannot commit offsets: {}", rd_kafka_err2str(code)));
      }
      break;
    case RD_KAFKA_EVENT_ERROR:
      if (code != RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        if (refuses_consumer(code)) set_refusal(event_error_text(event));
        report(event_error_text(event), rd_kafka_event_error_is_fatal(event) != 0);
      } else if (const owned<rd_kafka_topic_partition_t, rd_kafka_topic_partition_destroy> end{
                     rd_kafka_event_topic_partition(event)}) {
        const auto state = fetch_states_.find({end->topic, end->partition});
        if (state != fetch_states_.end()) on_partition_eof(state->second, end->offset);
      }
      break;
    default:
      break;
  }
}

void consumer::session::set_refusal(std::string reason) {
  refused_ = !reason.empty();
  post([reason = std::move(reason)](consumer& owner) { owner.refusal_ = reason; });
}

void consumer::session::on_record(const rd_kafka_message_t& raw) {
  if (refused_) set_refusal({});
  const auto found = fetch_states_.find({rd_kafka_topic_name(raw.rkt), raw.partition});
  if (found == fetch_states_.end()) return;
  auto& state = found->second;
  set_initial_position(state, raw.offset);
  state.next_offset = raw.offset + 1;

  auto& record = fetched_.emplace_back(decode(raw));
  record.from = state.assignment;
  std::int64_t oldest = 0;
  std::int64_t end = 0;
  rd_kafka_get_watermark_offsets(handle_.get(), found->first.topic.c_str(), raw.partition, &oldest,
                                 &end);
  record.lag = std::max<std::int64_t>(end - raw.offset - 1, 0);
  const auto buffered_bytes = state.assignment->buffered_bytes += record.weight;
  if (buffered_bytes >= state.assignment->read_ahead && !state.paused) pause(state);
}

void consumer::session::post_fetched() {
  if (fetched_.empty()) return;
  const auto records = std::make_shared<std::vector<fetched_record>>(std::exchange(fetched_, {}));
  post([records](consumer& owner) { owner.events_.fetched(std::move(*records)); });
}

/// A group that starts at the end stores that offset. Otherwise a restart would begin at the new
/// end, and skip the records between.
void consumer::session::set_initial_position(fetch_state& state, std::int64_t offset) {
  if (state.next_offset) return;
  state.next_offset = offset;
  if (!settings_.from_oldest) store_offset(state.assignment->name, offset);
}

void consumer::session::on_partition_eof(fetch_state& state, std::int64_t offset) {
  if (refused_) set_refusal({});
  // While paused or revoking, records before the end may have been fetched and discarded.
  if (state.paused || revoking_) return;
  if (state.next_offset >= offset) return;
  state.next_offset = offset;
  post_fetched();
  post([partition = state.assignment, offset](consumer& owner) {
    owner.events_.skipped(partition, offset);
  });
}

void consumer::session::set_paused_count(std::int64_t count) {
  paused_ = count;
  post([count](consumer& owner) { owner.paused_meter_.set(count); });
}

void consumer::session::pause(fetch_state& state) {
  rd_kafka_pause_partitions(handle_.get(), list_of(state.assignment->name, 0).get());
  state.paused = true;
  set_paused_count(paused_ + 1);
}

void consumer::session::resume(fetch_state& state) {
  const auto list =
      list_of(state.assignment->name, state.next_offset.value_or(RD_KAFKA_OFFSET_INVALID));
  rd_kafka_resume_partitions(handle_.get(), list.get());
  // Seek to wake librdkafka's fetcher, which would otherwise notice up to a second later.
  ignore_error(rd_kafka_seek_partitions(handle_.get(), list.get(), 0));
  state.paused = false;
  set_paused_count(paused_ - 1);
}

auto consumer::session::add_partition(const partition_name& name, std::size_t partition_count)
    -> fetch_state& {
  const auto read_ahead =
      std::clamp(total_read_ahead / partition_count, min_read_ahead, max_read_ahead);
  return fetch_states_[name] = {std::make_shared<partition_assignment>(name, read_ahead)};
}

/// Uses librdkafka's simple consumer, which needs neither a group nor the permission to use one.
void consumer::session::consume_without_group(const partition_name& name, std::int64_t offset,
                                              std::size_t partition_count) {
  owned_topic topic{rd_kafka_topic_new(handle_.get(), name.topic.c_str(), nullptr)};
  if (!topic ||
      rd_kafka_consume_start_queue(topic.get(), name.number, offset, events_.get()) != 0) {
    require(rd_kafka_last_error());
  }
  add_partition(name, partition_count).topic = std::move(topic);
}

void consumer::session::assign(const rd_kafka_topic_partition_list_t& partitions) {
  pending_assignment_.reset(rd_kafka_topic_partition_list_copy(&partitions));
  try_assignment();
}

void consumer::session::try_assignment() {
  if (!settings_.from_oldest && !start_new_partitions_at_end(*pending_assignment_)) return;
  const auto partitions = std::move(pending_assignment_);
  const auto all = items_of(*partitions);
  for (const auto& one : all) add_partition({one.topic, one.partition}, all.size());
  require(rd_kafka_assign(handle_.get(), partitions.get()));
  post_assigned();
}

/// Makes each partition with no committed offset start at its end. Returns false if the group's
/// offsets cannot be read yet.
bool consumer::session::start_new_partitions_at_end(rd_kafka_topic_partition_list_t& partitions) {
  if (partitions.cnt == 0) return true;
  // The timeout is short, because a shutdown waits for this call.
  constexpr int timeout_ms = 2000;
  const owned_list committed{rd_kafka_topic_partition_list_copy(&partitions)};
  auto code = rd_kafka_committed(handle_.get(), committed.get(), timeout_ms);
  for (const auto& one : items_of(*committed)) {
    // A topic or partition that does not exist yet has no offset, and must not stop the others.
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR && one.err != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART &&
        one.err != RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) {
      code = one.err;
    }
  }
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) {
    report(fmt::format("cannot read the group's offsets: {}", rd_kafka_err2str(code)));
    return false;
  }
  for (auto& one : items_of(partitions)) {
    const auto* known =
        rd_kafka_topic_partition_list_find(committed.get(), one.topic, one.partition);
    if (known->offset < 0) one.offset = RD_KAFKA_OFFSET_END;
  }
  return true;
}

void consumer::session::post_assigned() {
  if (refused_) set_refusal({});
  post([count = fetch_states_.size()](consumer& owner) { owner.events_.assigned(count); });
}

/// librdkafka commits the stored offsets before it joins the group again.
void consumer::session::unassign() {
  // Resume first, or a partition would stay paused in its next assignment.
  for (const auto& [name, state] : std::exchange(fetch_states_, {})) {
    if (state.paused) rd_kafka_resume_partitions(handle_.get(), list_of(name, 0).get());
  }
  set_paused_count(0);
  revoking_ = false;
  pending_assignment_.reset();
  rd_kafka_assign(handle_.get(), nullptr);
}

void consumer::session::follow_topic() {
  if (discovered_.exchange(false)) {
    discovering_.get();
    if (!discovery_) {
      report(discovery_.error().summary);
    } else if (!discovery_->empty()) {
      const auto partition_count = fetch_states_.size() + discovery_->size();
      for (const auto& [number, offset] : *discovery_) {
        consume_without_group({*settings_.topics.whole.begin(), number}, offset, partition_count);
      }
      post_assigned();
    }
    discover_at_ = from_now(fetch_states_.empty() ? duration{} + 100ms : 5s);
  }
  if (discovering_.valid() || clock::now() < discover_at_) return;
  // Discovery blocks, so it runs on another thread while this one goes on polling.
  discovering_ = std::async(std::launch::async, [this, known = fetch_states_.size()] {
    discovery_ = discover(handle_.get(), *settings_.topics.whole.begin(), known);
    discovered_ = true;
    wake();
  });
}

/// Commits the stored offsets and leaves. Returns false if the cluster did not answer in time.
bool consumer::session::leave_group() {
  if (settings_.group.empty()) return true;
  if (auto* failure = rd_kafka_consumer_close_queue(handle_.get(), events_.get())) {
    ignore_error(failure);
    return false;
  }
  if (revoking_ || pending_assignment_) unassign();
  const auto deadline = from_now(leave_group_timeout);
  while (rd_kafka_consumer_closed(handle_.get()) == 0) {
    if (clock::now() >= deadline) return false;
    constexpr int step_ms = 20;
    const owned_event event{rd_kafka_queue_poll(events_.get(), step_ms)};
    const auto type = rd_kafka_event_type(event.get());
    if (type == RD_KAFKA_EVENT_REBALANCE) unassign();
    if (type == RD_KAFKA_EVENT_OFFSET_COMMIT) handle(event.get());
  }
  return true;
}

void consumer::session::destroy() {
  monitor_->stop();
  if (discovering_.valid()) discovering_.wait();
  for (const auto& [name, state] : std::exchange(fetch_states_, {})) {
    if (state.topic) rd_kafka_consume_stop(state.topic.get(), name.number);
  }
  std::unique_lock lock{mutex_};
  const auto last = std::move(handle_);
  const auto queue = std::move(events_);
  lock.unlock();
}

}  // namespace eddy::kafka
