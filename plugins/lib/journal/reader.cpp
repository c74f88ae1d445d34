#include "plugins/lib/journal/reader.hpp"

#include <algorithm>
#include <random>

#include <fmt/core.h>

#include "core/runtime/batch_results.hpp"
#include "plugins/lib/journal/entry.hpp"

namespace eddy::journal {
namespace {

using metrics::kind;
constexpr metrics::family entries_due{"eddy_journal_entries", kind::gauge,
                                      "Entries that wait to be delivered."};
constexpr metrics::family entries_set_aside{"eddy_journal_set_aside_entries", kind::gauge,
                                            "Entries that have failed for good."};
constexpr metrics::family entry_bytes{"eddy_journal_bytes", kind::gauge,
                                      "What the entries take on disk."};
constexpr metrics::family oldest_age{"eddy_journal_oldest_age_seconds", kind::gauge,
                                     "How long the next entry has waited."};

}  // namespace

future<bool> reader::wait_until_readable(const plugin::host& here) {
  const bool readable = co_await fetch(here);
  if (!readable) co_return false;
  const auto backing_off = std::make_shared<backoff_count>(here.loop, [this] { on_backing_off(); });
  shared_ = std::make_shared<reader_state>(state_, here.pipeline.policy, backing_off);
  lanes_ = std::make_shared<stalled_lanes>(here.loop, backing_off,
                                           [this] { return state_->lanes.only_output_is_down(); });
  co_return true;
}

future<void> reader::acquire(const plugin::host& here) {
  const auto& pipeline = here.pipeline;
  auto& channel = *state_->channel;
  channel.identity.pipeline = pipeline.name;
  if (pipeline.test_run) {
    std::random_device entropy;
    channel.identity.isolate_for_test(fmt::format("{:08x}{:08x}", entropy(), entropy()));
  }
  channel.deployment = &pipeline;
  channel.max_bytes = static_cast<std::int64_t>(std::min<std::uint64_t>(
      pipeline.policy->limits.max_journal_bytes, std::numeric_limits<std::int64_t>::max()));
  channel.due_meter = here.meter(entries_due);
  channel.set_aside_meter = here.meter(entries_set_aside);
  channel.bytes_meter = here.meter(entry_bytes);
  channel.age_meter = here.meter(oldest_age);
  channel.lost_meter = here.meter(store::lost_entries);

  const auto file = state_->file.empty() ? store::journal_path(pipeline.data_dir) : state_->file;
  auto* journal = state_->store = &store::journal::at(file);
  auto joining = journal->join(state_->channel, here.loop);
  if (const auto joined = co_await joining; !joined)
    throw std::runtime_error{joined.error().summary};
  leave_guard_ = {nullptr,
                  [journal, chan = state_->channel](void*) { journal->leave_nowait(chan); }};
  // The deployer does this for the data directory's journal, once all its components have joined.
  if (!state_->file.empty() && !pipeline.test_run)
    journal->watch_unclaimed(here.meter(store::unclaimed_entries));
}

future<bool> reader::fetch(const plugin::host& here) {
  for (;;) {
    const auto deferrals_before = deferrals_;
    if (std::erase_if(skipped_lanes_, [this](auto lane) { return can_resume(lane); }) != 0) {
      state_->store->rewind(state_->channel);
    }
    auto fetching = state_->store->fetch(*state_->channel, here.loop);
    // A restart or a reload may have mended what the deferred entries failed on. The first fetch
    // gives this reader its queues.
    if (!std::exchange(started_, true)) state_->store->retry_deferred(state_->channel);
    ready_ = co_await fetching;
    std::ranges::reverse(ready_);
    if (!ready_.empty()) co_return true;
    if (std::exchange(interrupted_, false)) continue;
    if (!shared_) co_return false;
    shared_->ended = true;
    // An entry that was deferred meanwhile still has to be delivered.
    if (deferrals_ == deferrals_before) co_return false;
    shared_->ended = false;
  }
}

future<std::optional<batch>> reader::read(std::shared_ptr<exchange> origin,
                                          const plugin::host& here) {
  lanes_->reading = true;
  for (;;) {
    if (ready_.empty()) {
      const bool more = co_await fetch(here);
      if (!more) co_return std::nullopt;
    }
    const auto next = std::move(ready_.back());
    ready_.pop_back();
    const auto& entry = next.entry;
    const store::lease_end lease{entry.id, entry.queue, entry.size};
    if (*next.revocation) {
      end_lease(lease, revoked_error(), *origin, here);
      continue;
    }
    origin->on_failure.owner = failure_owner::input;
    origin->revocation = next.revocation;
    // A second journal downstream must not wait for the space that this entry still occupies.
    origin->admitted = true;
    try {
      auto stored = co_await compute(here.loop, entry.content.size() > small_body_bytes,
                                     [&] { return decode(entry.content, origin); });
      origin->lane = lane_for(stored.order);
      if (skips(entry, origin->lane)) {
        origin->request.reset();
        state_->store->end_lease(
            {entry.id, entry.queue, entry.size, store::lease_end::disposition::returned});
        continue;
      }
      origin->entry = std::make_shared<leased_entry>(shared_, entry, stored.order);
      if (origin->entry->ordered()) lanes_->enter(origin->lane);
      lanes_->reading = false;
      co_return std::move(stored.messages);
    } catch (const std::logic_error& damage) {
      origin->request.reset();
      end_lease(lease, error{fault::invalid, damage.what()}, *origin, here);
    }
  }
}

std::uint64_t reader::lane_for(const stored_order& order) const {
  // An entry whose lane was not stored could belong to any, so no later entry may pass it.
  return order.ordered && lanes_->has_entries(0) ? 0 : state_->lanes.next_lane(order);
}

bool reader::skips(const store::journal_entry& entry, std::uint64_t lane) {
  // A rewind does not find an entry that an operator has sent again.
  if (entry.state != store::entry_state::waiting) return false;
  if (!can_resume(lane)) skipped_lanes_.insert(lane);
  return skipped_lanes_.contains(lane);
}

bool reader::can_resume(std::uint64_t lane) const { return ending_ || !lanes_->is_stalled(lane); }

void reader::interrupt_fetch() {
  interrupted_ = true;
  state_->store->interrupt_fetch(state_->channel);
}

future<void> reader::acknowledge(delivery job, outcome ended, const plugin::host& here) {
  auto& entry = static_cast<leased_entry&>(*job.origin->entry);
  auto made = entry.conclude();
  if (entry.ordered()) lanes_->leave(job.origin->lane);
  if (const auto lane = job.origin->lane; skipped_lanes_.contains(lane) && can_resume(lane)) {
    interrupt_fetch();
  }
  auto lease = entry.lease();
  if (!ended.failure) co_return state_->store->end_lease(std::move(lease));

  auto keeping = keep_undelivered(job, ended, std::move(made), lease, here);
  co_await keeping;
  if (ended.failure->state == disposal::deferred) {
    const auto gap = std::max<duration>(entry.deferral_gap(), ended.failure->retry_after);
    lease.next_try_ms =
        unix_milliseconds() + std::chrono::ceil<std::chrono::milliseconds>(gap).count();
    ++deferrals_;
  }
  end_lease(std::move(lease), *ended.failure, *job.origin, here);
}

/// Makes the entry's next delivery repeat only what failed. Delivered messages leave the entry if
/// the outcome tells them apart. After processors or a fan-out, only `made` can.
future<void> reader::keep_undelivered(const delivery& job, const outcome& ended, progress made,
                                      store::lease_end& lease, const plugin::host& here) const {
  batch_results results{job.messages.size()};
  results.record(results.all(), ended);
  const auto failed = results.failed(results.all());
  const bool stays_due = !ended.failure->permanent() && ended.failure->state != disposal::deferred;
  // After a fan-out, some outputs may have the failed messages too.
  const bool copied = made.size() > job.messages.size() - failed.size();
  if (failed.size() == job.messages.size() || stays_due || copied) {
    lease.progress = co_await compute(here.loop, made.heavy(), [&] { return made.encode(); });
    co_return;
  }
  const auto rest = part_of(job, failed).messages;
  const auto& order = static_cast<const leased_entry&>(*job.origin->entry).order();
  lease.remaining = co_await compute(here.loop, heavy(rest),
                                     [&] { return encode(rest, order, state_->keeps_target); });
  lease.progress = std::string{};
}

void reader::end_lease(store::lease_end lease, const error& failure, const exchange& origin,
                       const plugin::host& here) const {
  using disposition = store::lease_end::disposition;
  // A test run has already reported the failure, and must not send the message again.
  if (!here.pipeline.test_run) {
    lease.how = failure.permanent() ? disposition::set_aside : disposition::returned;
    if (failure.state == disposal::deferred) lease.how = disposition::deferred;
    lease.failure = stored_error(failure);
  }
  const auto how = lease.how;
  if (how == disposition::set_aside) log_set_aside(failure, origin, here);
  state_->store->end_lease(std::move(lease));
  if (how == disposition::deferred) shared_->has_deferred = true;
}

void reader::stop() { state_->store->stop(state_->channel); }

void reader::end_when_empty(bool retired) {
  ending_ = true;
  if (!skipped_lanes_.empty()) interrupt_fetch();
  state_->store->end_when_empty(state_->channel, retired);
}

future<void> reader::close(const plugin::host& here) {
  return state_->store->leave(state_->channel, here.loop);
}

}  // namespace eddy::journal
