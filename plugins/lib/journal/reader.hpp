#pragma once

#include <deque>
#include <memory>
#include <unordered_map>

#include "core/plugin/input.hpp"
#include "plugins/lib/journal/queue.hpp"

namespace eddy::journal {

/// The source that reads a `queue`'s entries back into the pipeline, as its `backlog`. An entry
/// leaves the journal only once it has been acknowledged.
class reader final : public plugin::source {
 public:
  explicit reader(std::shared_ptr<queue_state> state) : state_{std::move(state)} {}

  future<void> acquire(const plugin::host& here) override;
  std::size_t window() const override { return state_->lanes.window(); }
  future<std::optional<batch>> read(std::shared_ptr<exchange> origin,
                                    const plugin::host& here) override;
  future<void> acknowledge(delivery job, outcome ended, const plugin::host& here) override;
  void stop() override;
  void end_when_empty(bool retired) override;
  future<void> close(const plugin::host& here) override;

 private:
  void end_lease(store::lease_end ended, const std::optional<error>& failure,
                 const exchange& origin, const plugin::host& here) const;

  std::shared_ptr<queue_state> state_;
  /// Leaves the journal on destruction, because `close` is not called if the pipeline never starts.
  std::shared_ptr<void> leave_guard_;
  /// Leases that have been fetched but not yet read.
  std::deque<store::lease> ready_;
  /// The leases that await acknowledgement, by entry ID.
  std::unordered_map<std::uint64_t, store::lease_end> in_flight_;
};

}  // namespace eddy::journal
