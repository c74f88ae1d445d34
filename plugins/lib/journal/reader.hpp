#pragma once

#include <memory>
#include <set>
#include <vector>

#include "core/plugin/input.hpp"
#include "plugins/lib/journal/leased_entry.hpp"
#include "plugins/lib/journal/stalled_lanes.hpp"

namespace eddy::journal {

/// The source that reads a `queue`'s entries back into the pipeline, as its `backlog`. An entry
/// leaves the journal only once it has been acknowledged.
///
/// The reader skips the entries of a stalled lane, which stay in the journal. When the lane moves
/// again, it rewinds to the start of the queue, and so reads them in their order.
class reader final : public plugin::source {
 public:
  explicit reader(std::shared_ptr<queue_state> state) : state_{std::move(state)} {}

  future<void> acquire(const plugin::host& here) override;
  std::size_t window() const override { return state_->lanes.window(); }
  std::size_t backing_off() const override { return shared_->backing_off->size(); }
  future<bool> wait_until_readable(const plugin::host& here) override;
  future<std::optional<batch>> read(std::shared_ptr<exchange> origin,
                                    const plugin::host& here) override;
  future<void> acknowledge(delivery job, outcome ended, const plugin::host& here) override;
  void stop() override;
  void end_when_empty(bool retired) override;
  future<void> close(const plugin::host& here) override;

 private:
  /// Fills `ready_`, which must be empty. Returns false if the reading has ended.
  future<bool> fetch(const plugin::host& here);
  std::uint64_t lane_for(const stored_order& order) const;
  /// Whether the entry has to stay in the journal, behind earlier entries of its lane.
  bool skips(const store::journal_entry& entry, std::uint64_t lane);
  bool can_resume(std::uint64_t lane) const;
  /// Makes a fetch that waits return, so that the next one rewinds.
  void interrupt_fetch();
  future<void> keep_undelivered(const delivery& job, const outcome& ended, progress made,
                                store::lease_end& lease, const plugin::host& here) const;
  void end_lease(store::lease_end lease, const error& failure, const exchange& origin,
                 const plugin::host& here) const;

  std::shared_ptr<queue_state> state_;
  /// Leaves the journal on destruction, because `close` is not called if the pipeline never starts.
  std::shared_ptr<void> leave_guard_;
  /// Leases that have been fetched but not yet read. The next is last.
  std::vector<store::lease> ready_;
  /// These two are null until there has been an entry.
  std::shared_ptr<reader_state> shared_;
  std::shared_ptr<stalled_lanes> lanes_;
  std::uint64_t deferrals_ = 0;
  bool started_ = false;
  /// The lanes that have had entries skipped since the last rewind that resumed them.
  std::set<std::uint64_t> skipped_lanes_;
  /// Whether the reader ends once the queue is empty. It then has to read every entry.
  bool ending_ = false;
  bool interrupted_ = false;
};

}  // namespace eddy::journal
