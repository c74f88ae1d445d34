#pragma once

#include <deque>
#include <memory>

#include "core/plugin/input.hpp"
#include "plugins/lib/journal/leased_entry.hpp"

namespace eddy::journal {

/// The source that reads a `queue`'s entries back into the pipeline, as its `backlog`. An entry
/// leaves the journal only once it has been acknowledged.
class reader final : public plugin::source {
 public:
  explicit reader(std::shared_ptr<queue_state> state) : state_{std::move(state)} {}

  void open(const plugin::host& here) override;
  future<void> acquire(const plugin::host& here) override;
  std::size_t window() const override { return state_->lanes.window(); }
  std::size_t backing_off() const override { return shared_->backing_off->size(); }
  future<std::optional<batch>> read(std::shared_ptr<exchange> origin,
                                    const plugin::host& here) override;
  future<void> acknowledge(delivery job, outcome ended, const plugin::host& here) override;
  void stop() override;
  void end_when_empty(bool retired) override;
  future<void> close(const plugin::host& here) override;

 private:
  /// Fills `ready_`. Returns false if the reading has ended.
  future<bool> fetch(const plugin::host& here);
  future<void> keep_undelivered(const delivery& job, const outcome& ended, progress made,
                                store::lease_end& lease, const plugin::host& here) const;
  void end_lease(store::lease_end lease, const error& failure, const exchange& origin,
                 const plugin::host& here) const;

  std::shared_ptr<queue_state> state_;
  /// Leaves the journal on destruction, because `close` is not called if the pipeline never starts.
  std::shared_ptr<void> leave_guard_;
  /// Leases that have been fetched but not yet read.
  std::deque<store::lease> ready_;
  std::shared_ptr<reader_state> shared_;
  std::uint64_t deferrals_ = 0;
  bool started_ = false;
};

}  // namespace eddy::journal
