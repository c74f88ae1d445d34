#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "core/message/backlog_entry.hpp"
#include "plugins/lib/journal/backoff_count.hpp"
#include "plugins/lib/journal/progress.hpp"
#include "plugins/lib/journal/queue.hpp"

namespace eddy::journal {

/// The state that a reader shares with its entries, which outputs use from any shard.
struct reader_state {
  std::shared_ptr<queue_state> queue;
  const pipeline_policy* policy = nullptr;
  std::shared_ptr<backoff_count> backing_off;
  /// Whether the reader has stopped fetching, so that a deferred entry would not come back.
  std::atomic<bool> ended = false;
  /// Whether an entry has been deferred since the deferred entries were last made due.
  std::atomic<bool> has_deferred = false;
  /// How often a destination has returned.
  std::atomic<std::uint64_t> returns = 0;
};

/// A journal entry that is being delivered. It decides where the entry waits for a retry.
///
/// Waiting in memory is best, since only the failed output then runs again. So a bounded number of
/// entries do that, outside the reader's window. The rest are deferred in the journal.
class leased_entry final : public backlog_entry {
 public:
  static constexpr std::size_t max_backing_off = 1024;

  leased_entry(std::shared_ptr<reader_state> reader, const store::journal_entry& stored,
               const stored_order& order);

  bool may_wait(const retry_notice& notice) override;
  void destination_returned() override;
  bool take_if_delivered(const plugin::provenance& output, const message& one) override;
  void record_delivered(const plugin::provenance& output, batch&& messages) override;

  /// Call it once, when the delivery has ended. Returns what the outputs have of the entry.
  progress conclude();

  /// Returns the report that ends the lease as delivered.
  store::lease_end lease() const;

  const stored_order& order() const { return order_; }

  /// Returns how long the entry waits in the journal after it was deferred.
  duration deferral_gap() const;

 private:
  bool finds_room(const retry_notice& notice);

  std::shared_ptr<reader_state> reader_;
  std::int64_t id_;
  std::int64_t queue_;
  std::int64_t size_;
  std::int64_t earlier_attempts_;
  stored_order order_;

  mutable std::mutex mutex_;
  progress progress_;
  unsigned attempts_ = 0;
  bool left_window_ = false;
  /// Whether it left the window beyond the bound, to serve as a probe.
  bool over_bound_ = false;
  /// Set once it may not wait: the reader's count of returns at that time.
  std::optional<std::uint64_t> deferred_at_;
  bool concluded_ = false;
};

}  // namespace eddy::journal
