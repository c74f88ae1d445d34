#include "plugins/lib/kafka/reader.hpp"

#include <fmt/core.h>

namespace eddy::kafka {
namespace {

constexpr metrics::family assigned_partitions{"eddy_kafka_assigned_partitions",
                                              metrics::kind::gauge,
                                              "Partitions that a `kafka` input reads."};

/// How long records in flight may take to finish before they are revoked.
constexpr auto revocation_grace = std::chrono::seconds{2};

/// How long all partitions may wait for a suspect to be alone, or to finish. A record that takes
/// longer is waiting for a batch or a destination.
constexpr auto max_isolation_wait = std::chrono::seconds{10};

std::filesystem::path crash_file_of(const consumer_settings& settings, const plugin::host& here) {
  const auto identity =
      fmt::format("{}\n{}\n{}", here.pipeline.name, here.self.name(), settings.group);
  return here.pipeline.data_dir / "kafka-in-flight" /
         fmt::format("{:016x}", std::hash<std::string>{}(identity));
}

}  // namespace

reader::reader(consumer_settings settings, reader_limits limits,
               std::shared_ptr<plugin::input_health> health,
               std::shared_ptr<journal::backoff_count> outside_window, const plugin::host& here)
    : host_{here},
      lanes_{std::make_shared<journal::stalled_lanes>(here.loop, std::move(outside_window))},
      limits_{limits},
      health_{std::move(health)},
      assigned_meter_{here.meter(assigned_partitions)},
      crash_file_{crash_file_of(settings, here)},
      consumer_{std::make_shared<consumer>(std::move(settings), here,
                                           consumer_events{
                                               std::bind_front(&reader::on_assigned, this),
                                               std::bind_front(&reader::on_fetched, this),
                                               std::bind_front(&reader::on_revoked, this),
                                               std::bind_front(&reader::on_skipped, this),
                                               std::bind_front(&reader::on_health, this),
                                           })},
      isolation_timer_{here.loop, [this] { on_isolation_timeout(); }},
      grace_timer_{here.loop, [this] { on_grace_expired(); }} {
  health_->open(here, true);
}

future<void> reader::start() {
  auto& loop = host_.loop;
  auto opened = co_await offload{loop, &loop.blocking_pool(),
                                 [&] { return crash_tracker::open(crash_file_); }};
  if (opened) {
    crashes_ = std::move(*opened);
  } else {
    host_.log(log::level::warn, "a record that crashes eddy will not be set aside", nullptr,
              {{"error", opened.error().summary}});
  }
  if (!stopped_) consumer_->start();
}

future<void> reader::close() {
  auto& loop = host_.loop;
  if (crashes_) co_await offload{loop, &loop.blocking_pool(), [&] { crashes_->remove(); }};
  co_await consumer_->close();
}

future<const fetched_record*> reader::next(exchange& origin) {
  // The consumer starts only now, because on a reload the old pipeline reads until this call.
  if (!stopped_ && !std::exchange(started_, true)) co_await start();
  lanes_->reading = true;
  for (skip_stalled(); !stopped_ && (ready_.empty() || awaits_isolation()); skip_stalled()) {
    if (!ready_.empty() && !std::exchange(isolation_timer_armed_, true)) {
      isolation_timer_.set(from_now(max_isolation_wait));
    }
    co_await waiter_.emplace().get_future();
  }
  if (stopped_) co_return nullptr;

  const auto part = std::move(ready_.front());
  ready_.pop_front();
  if (is_suspect(*part)) {
    isolated_ = part;
    part->tracked->alone = 1;
  }
  auto& leased = take(*part);
  track_window(*part);
  part->is_ready = false;
  enqueue_if_ready(part);

  origin.lane = part->lane;
  lanes_->enter(part->lane);
  lanes_->reading = false;
  origin.receipt = ++receipts_;
  origin.revocation = revocation_;
  leases_.emplace(origin.receipt, lease{part, &leased});
  ++in_flight_;
  co_return &leased.record;
}

/// A stalled partition has filled the input's share of memory, so it gets no more until it moves.
void reader::skip_stalled() {
  for (; !ready_.empty() && lanes_->is_stalled(ready_.front()->lane); ready_.pop_front()) {
    ready_.front()->is_ready = false;
  }
}

bool reader::is_suspect(const partition& part) const {
  return isolates_suspects_ && part.tracked != nullptr &&
         part.tracked->is_suspect(part.buffered.front().offset);
}

bool reader::awaits_isolation() const {
  return in_flight_ != 0 && (isolated_ || is_suspect(*ready_.front()));
}

void reader::track_window(const partition& part) {
  if (part.tracked == nullptr) return;
  const auto& window = part.window;
  part.tracked->in_flight = window.empty() || part.released
                                ? crash_tracker::offset_range{}
                                : crash_tracker::offset_range{window.front().record.offset,
                                                              window.back().record.offset + 1};
}

void reader::end_isolation() {
  if (const auto part = std::exchange(isolated_, nullptr)) part->tracked->alone = 0;
  isolation_timer_.cancel();
  isolation_timer_armed_ = false;
}

void reader::on_isolation_timeout() {
  isolates_suspects_ = false;
  end_isolation();
  wake();
}

bool reader::is_culprit(const exchange& origin) const {
  if (!crashes_) return false;
  const auto& [part, leased] = leases_.at(origin.receipt);
  return part->tracked != nullptr && crashes_->is_culprit(*part->tracked, leased->record.offset);
}

reader::entry& reader::take(partition& part) {
  auto& fresh = part.window.emplace_back(entry{std::move(part.buffered.front())});
  part.buffered.pop_front();
  consumer_->mark_consumed(fresh.record);
  part.window_bytes += fresh.record.weight;
  fresh.record.body->memory = host_.pipeline.policy->memory->bodies.take(fresh.record.weight);
  return fresh;
}

void reader::enqueue_if_ready(const std::shared_ptr<partition>& part) {
  if (part->is_ready || draining()) return;
  const bool has_room = part->window.size() < limits_.records && part->window_bytes < limits_.bytes;
  part->is_ready = has_room && !part->buffered.empty();
  if (part->is_ready) ready_.push_back(part);
}

const fetched_record& reader::record_of(const exchange& origin) const {
  return leases_.at(origin.receipt).leased->record;
}

void reader::finish(const exchange& origin, bool done) {
  const auto [part, leased] = std::move(leases_.extract(origin.receipt).mapped());
  if (lanes_->leave(part->lane) && part->released) {
    // The partition may have been assigned again meanwhile.
    for (const auto& [assignment, current] : partitions_) enqueue_if_ready(current);
    wake();
  }
  if (part->released) return;
  if (done) {
    part->window_bytes -= leased->record.weight;
    *leased = {{.offset = leased->record.offset}, true};
    advance(*part);
  }
  if (--in_flight_ == 0) end_isolation();
  if (in_flight_ == 0 && revoking_) return release();
  enqueue_if_ready(part);
  wake();
}

void reader::advance(partition& part) {
  if (!part.window.front().done) return;
  while (!part.window.empty() && part.window.front().done) part.window.pop_front();
  track_window(part);
  store_position(part);
}

/// Stores the offset of the first unfinished record. Offsets have gaps, so storing the last
/// finished offset plus one could leave a lag that never clears.
void reader::store_position(const partition& part) {
  auto offset = part.next_offset;
  if (!part.buffered.empty()) offset = part.buffered.front().offset;
  if (!part.window.empty()) offset = part.window.front().record.offset;
  consumer_->store_offset(*part.assignment, offset);
}

auto reader::partition_of(const std::shared_ptr<partition_assignment>& assignment)
    -> const std::shared_ptr<partition>& {
  auto& part = partitions_[assignment.get()];
  if (!part) {
    // The lane is the same in every assignment, so a record that is read again waits for its first
    // delivery to end.
    const auto& [topic, number] = assignment->name;
    part = std::make_shared<partition>(
        assignment, std::hash<std::string>{}(topic) + static_cast<std::uint64_t>(number));
    if (crashes_) part->tracked = crashes_->track(part->lane);
  }
  return part;
}

void reader::on_fetched(std::vector<fetched_record> records) {
  if (draining()) return;
  for (auto& record : records) {
    const auto& part = partition_of(record.from);
    part->next_offset = record.offset + 1;
    part->buffered.push_back(std::move(record));
    enqueue_if_ready(part);
  }
  wake();
}

void reader::on_skipped(const std::shared_ptr<partition_assignment>& assignment,
                        std::int64_t offset) {
  if (draining()) return;
  auto& part = *partition_of(assignment);
  part.next_offset = offset;
  store_position(part);
}

void reader::on_assigned(std::size_t partitions) {
  assigned_meter_.set(static_cast<std::int64_t>(partitions));
  host_.log(log::level::info, "reading from Kafka", nullptr,
            {{"partitions", std::to_string(partitions)}});
}

void reader::on_revoked(bool lost) {
  revoking_ = true;
  ready_.clear();
  if (lost) host_.log(log::level::warn, "lost the partitions, so some records may be read again");
  if (lost || in_flight_ == 0) return release();
  grace_timer_.set(from_now(revocation_grace));
}

void reader::on_health(const std::optional<std::string>& failure) {
  if (stopped_) return;
  if (failure) return health_->report_failure(*failure, host_);
  health_->report_working(host_);
}

void reader::stop() {
  if (!draining()) grace_timer_.set(from_now(revocation_grace));
  stopped_ = true;
  wake();
}

void reader::on_grace_expired() {
  const bool revoked_before = revocation_->exchange(true);
  if (!revoking_) return;
  if (revoked_before) return release();
  grace_timer_.set(from_now(limits_.drain_timeout));
}

void reader::release() {
  grace_timer_.cancel();
  *std::exchange(revocation_, std::make_shared<std::atomic<bool>>(false)) = true;
  for (const auto& [assignment, part] : std::exchange(partitions_, {})) {
    part->released = true;
    part->buffered.clear();
    track_window(*part);
  }
  end_isolation();
  in_flight_ = 0;
  revoking_ = false;
  assigned_meter_.set(0);
  consumer_->release();
}

void reader::wake() {
  if (ready_.empty() && !stopped_) return;
  if (const auto waiter = std::exchange(waiter_, std::nullopt)) waiter->set();
}

}  // namespace eddy::kafka
