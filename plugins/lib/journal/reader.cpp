#include "plugins/lib/journal/reader.hpp"

#include <random>

#include <fmt/core.h>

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

future<std::optional<batch>> reader::read(std::shared_ptr<exchange> origin,
                                          const plugin::host& here) {
  for (;;) {
    if (ready_.empty()) {
      auto fetching = state_->store->fetch(*state_->channel, here.loop);
      auto leases = co_await fetching;
      if (leases.empty()) co_return std::nullopt;
      std::ranges::move(leases, std::back_inserter(ready_));
    }
    const auto next = std::move(ready_.front());
    ready_.pop_front();
    const auto& entry = next.entry;
    const store::lease_end lease{entry.id, entry.queue, entry.size};
    if (*next.revocation) {
      end_lease(lease, revoked_error(), *origin, here);
      continue;
    }
    origin->keeps_failures = true;
    origin->revocation = next.revocation;
    origin->receipt = static_cast<std::uint64_t>(entry.id);
    // A second journal downstream must not wait for the space that this entry still occupies.
    origin->admitted = true;
    try {
      auto stored = co_await compute(here.loop, entry.content.size() > small_body_bytes,
                                     [&] { return decode(entry.content, origin); });
      origin->lane = state_->lanes.next_lane(stored.ordered);
      in_flight_.emplace(origin->receipt, lease);
      co_return std::move(stored.messages);
    } catch (const std::logic_error& damage) {
      origin->request.reset();
      end_lease(lease, error{fault::invalid, damage.what()}, *origin, here);
    }
  }
}

future<void> reader::acknowledge(delivery job, outcome ended, const plugin::host& here) {
  end_lease(in_flight_.extract(job.origin->receipt).mapped(), ended.failure, *job.origin, here);
  co_return;
}

void reader::end_lease(store::lease_end ended, const std::optional<error>& failure,
                       const exchange& origin, const plugin::host& here) const {
  using disposition = store::lease_end::disposition;
  // A test run has already reported the failure, and must not send the message again.
  if (failure && !failure->set_aside && !here.pipeline.test_observer) {
    ended.how = failure->permanent() ? disposition::set_aside : disposition::returned;
    ended.failure = stored_error(*failure);
  }
  if (ended.how == disposition::set_aside) log_set_aside(*failure, origin, here);
  state_->store->end_lease(std::move(ended));
}

void reader::stop() { state_->store->stop(state_->channel); }

void reader::end_when_empty(bool retired) {
  state_->store->end_when_empty(state_->channel, retired);
}

future<void> reader::close(const plugin::host& here) {
  return state_->store->leave(state_->channel, here.loop);
}

}  // namespace eddy::journal
