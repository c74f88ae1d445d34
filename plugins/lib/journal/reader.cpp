#include "plugins/lib/journal/reader.hpp"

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

void reader::open(const plugin::host& here) {
  shared_ = std::make_shared<reader_state>(
      state_, here.pipeline.policy, std::make_shared<backoff_count>(here.loop, on_backing_off));
}

future<void> reader::acquire(const plugin::host& here) {
  const auto& pipeline = here.pipeline;
  auto& channel = *state_->channel;
  channel.identity.pipeline = pipeline.name;
  if (pipeline.test_observer) {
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
  if (!state_->file.empty() && !pipeline.test_observer)
    journal->watch_unclaimed(here.meter(store::unclaimed_entries));
}

future<bool> reader::fetch(const plugin::host& here) {
  for (;;) {
    const auto deferrals_before = deferrals_;
    auto fetching = state_->store->fetch(*state_->channel, here.loop);
    // A restart or a reload may have mended what the deferred entries failed on. The first fetch
    // gives this reader its queues.
    if (!std::exchange(started_, true)) state_->store->retry_deferred(state_->channel);
    auto leases = co_await fetching;
    std::ranges::move(leases, std::back_inserter(ready_));
    if (!ready_.empty()) co_return true;
    shared_->ended = true;
    // An entry that was deferred meanwhile still has to be delivered.
    if (deferrals_ == deferrals_before) co_return false;
    shared_->ended = false;
  }
}

future<std::optional<batch>> reader::read(std::shared_ptr<exchange> origin,
                                          const plugin::host& here) {
  for (;;) {
    if (ready_.empty()) {
      const bool more = co_await fetch(here);
      if (!more) co_return std::nullopt;
    }
    const auto next = std::move(ready_.front());
    ready_.pop_front();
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
      origin->lane = state_->lanes.next_lane(stored.ordered);
      origin->entry =
          std::make_shared<leased_entry>(shared_, entry, state_->lanes.keeps_order(stored.ordered));
      co_return std::move(stored.messages);
    } catch (const std::logic_error& damage) {
      origin->request.reset();
      end_lease(lease, error{fault::invalid, damage.what()}, *origin, here);
    }
  }
}

future<void> reader::acknowledge(delivery job, outcome ended, const plugin::host& here) {
  auto& entry = static_cast<leased_entry&>(*job.origin->entry);
  auto made = entry.conclude();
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
  if (failed.size() == job.messages.size() || stays_due) {
    lease.progress = co_await compute(here.loop, made.heavy(), [&] { return made.encode(); });
    co_return;
  }
  auto rest = part_of(job, failed);
  // The entry stores whether it has an order, which `encode` reads from the sender.
  const auto stored_by = std::make_shared<exchange>();
  stored_by->from = job.origin->unordered() ? sender::caller : sender::source;
  rest.origin = stored_by;
  lease.remaining = co_await compute(here.loop, heavy(rest.messages),
                                     [&] { return encode(rest, state_->keeps_target); });
  lease.progress = std::string{};
}

void reader::end_lease(store::lease_end lease, const error& failure, const exchange& origin,
                       const plugin::host& here) const {
  using disposition = store::lease_end::disposition;
  // A test run has already reported the failure, and must not send the message again.
  if (!here.pipeline.test_observer) {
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
  state_->store->end_when_empty(state_->channel, retired);
}

future<void> reader::close(const plugin::host& here) {
  return state_->store->leave(state_->channel, here.loop);
}

}  // namespace eddy::journal
