#include "plugins/lib/kafka/reader.hpp"

namespace eddy::kafka {
namespace {

constexpr metrics::family assigned_partitions{"eddy_kafka_assigned_partitions",
                                              metrics::kind::gauge,
                                              "Partitions that a `kafka` input reads."};

/// How long records that were handed out may take to finish, before they are recalled.
constexpr auto revocation_grace = std::chrono::seconds{2};

}  // namespace

reader::reader(consumer_settings settings, reader_limits limits, const plugin::host& here)
    : host_{here},
      limits_{limits},
      assigned_meter_{here.meter(assigned_partitions)},
      consumer_{std::make_shared<consumer>(std::move(settings), here,
                                           consumer_events{
                                               std::bind_front(&reader::on_assigned, this),
                                               std::bind_front(&reader::on_fetched, this),
                                               std::bind_front(&reader::on_revoked, this),
                                               std::bind_front(&reader::on_skipped, this),
                                           })},
      grace_{here.loop, [this] { on_time_up(); }} {}

future<const fetched_record*> reader::next(exchange& origin) {
  // Not sooner: on a reload, the earlier pipeline reads until this one is asked to.
  if (!stopped_) consumer_->start();
  while (turns_.empty() && !stopped_) co_await sleeper_.emplace().get_future();
  if (stopped_) co_return nullptr;

  const auto in = std::move(turns_.front());
  turns_.pop_front();
  auto& lent = take(*in);
  in->has_turn = false;
  offer_turn(in);

  origin.lane = in->lane;
  origin.receipt = ++receipts_;
  origin.revocation = revocation_;
  leases_.emplace(origin.receipt, lease{in, &lent});
  ++in_flight_;
  co_return &lent.record;
}

reader::entry& reader::take(partition& in) {
  auto& fresh = in.open.emplace_back(entry{std::move(in.waiting.front())});
  in.waiting.pop_front();
  consumer_->taken(fresh.record);
  in.open_bytes += fresh.record.weight;
  fresh.record.body->memory = host_.pipeline.policy->memory->bodies.take(fresh.record.weight);
  return fresh;
}

void reader::offer_turn(const std::shared_ptr<partition>& in) {
  if (in->has_turn || draining()) return;
  const bool has_room = in->open.size() < limits_.records && in->open_bytes < limits_.bytes;
  in->has_turn = has_room && !in->waiting.empty();
  if (in->has_turn) turns_.push_back(in);
}

const fetched_record& reader::record_of(const exchange& origin) const {
  return leases_.at(origin.receipt).lent->record;
}

void reader::finish(const exchange& origin, bool done) {
  const auto [in, lent] = std::move(leases_.extract(origin.receipt).mapped());
  if (in->released) return;
  if (done) {
    in->open_bytes -= lent->record.weight;
    *lent = {{.offset = lent->record.offset}, true};
    advance(*in);
  }
  if (--in_flight_ == 0 && revoking_) return release();
  offer_turn(in);
  wake();
}

void reader::advance(partition& in) {
  if (!in.open.front().done) return;
  while (!in.open.empty() && in.open.front().done) in.open.pop_front();
  store_position(in);
}

/// Offsets have gaps, so the one after the last finished record may fall short of the end.
void reader::store_position(const partition& in) {
  auto offset = in.next_offset;
  if (!in.waiting.empty()) offset = in.waiting.front().offset;
  if (!in.open.empty()) offset = in.open.front().record.offset;
  consumer_->store(*in.claimed, offset);
}

auto reader::partition_of(const std::shared_ptr<partition_assignment>& claimed)
    -> const std::shared_ptr<partition>& {
  auto& in = partitions_[claimed.get()];
  if (!in) {
    // The same in every assignment, so that a record that is read again waits for its first try.
    const auto& [topic, number] = claimed->name;
    in = std::make_shared<partition>(
        claimed, std::hash<std::string>{}(topic) + static_cast<std::uint64_t>(number));
  }
  return in;
}

void reader::on_fetched(std::vector<fetched_record> records) {
  if (draining()) return;
  for (auto& record : records) {
    const auto& in = partition_of(record.from);
    in->next_offset = record.offset + 1;
    in->waiting.push_back(std::move(record));
    offer_turn(in);
  }
  wake();
}

void reader::on_skipped(const std::shared_ptr<partition_assignment>& claimed, std::int64_t offset) {
  if (draining()) return;
  auto& in = *partition_of(claimed);
  in.next_offset = offset;
  store_position(in);
}

void reader::on_assigned(std::size_t partitions) {
  assigned_meter_.set(static_cast<std::int64_t>(partitions));
  host_.log(log::level::info, "reading from Kafka", nullptr,
            {{"partitions", std::to_string(partitions)}});
}

void reader::on_revoked(bool lost) {
  revoking_ = true;
  turns_.clear();
  if (lost) host_.log(log::level::warn, "lost the partitions, so some records may be read again");
  if (lost || in_flight_ == 0) return release();
  grace_.set(from_now(revocation_grace));
}

void reader::stop() {
  if (!draining()) grace_.set(from_now(revocation_grace));
  stopped_ = true;
  wake();
}

void reader::on_time_up() {
  const bool revoked_before = revocation_->exchange(true);
  if (!revoking_) return;
  if (revoked_before) return release();
  grace_.set(from_now(limits_.patience));
}

void reader::release() {
  grace_.cancel();
  *std::exchange(revocation_, std::make_shared<std::atomic<bool>>(false)) = true;
  for (const auto& [claimed, in] : std::exchange(partitions_, {})) {
    in->released = true;
    in->waiting.clear();
  }
  in_flight_ = 0;
  revoking_ = false;
  assigned_meter_.set(0);
  consumer_->release();
}

void reader::wake() {
  if (turns_.empty() && !stopped_) return;
  if (const auto waiting = std::exchange(sleeper_, std::nullopt)) waiting->set();
}

}  // namespace eddy::kafka
