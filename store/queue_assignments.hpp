#pragma once

#include <map>
#include <vector>

#include "store/journal.hpp"

namespace eddy::store {

/// Decides which channel reads each of a journal's queues, and tracks the queues' totals.
///
/// A queue has one reader at a time. When a better channel appears, as after a reload, the old
/// reader's leases are revoked. The new reader starts once they have all ended.
class queue_assignments {
 public:
  struct queue : journal_queue {
    /// The channel that currently leases this queue's entries.
    channel* reader = nullptr;
    /// Shared with the reader's leases. Set to true to revoke them all.
    std::shared_ptr<std::atomic<bool>> revocation;
    /// The ID of the last entry that was leased.
    std::int64_t cursor = 0;
    /// The number of leases that have not ended.
    std::int64_t leased = 0;
    /// False once a read found nothing after `cursor`.
    bool may_have_more = true;
    std::int64_t oldest_ms = 0;
    /// Whether the queue's component was stopped or ran out of input. The entries then wait for the
    /// pipeline's next run, and do not count as unclaimed.
    bool awaits_restart = false;
    /// The count of unclaimed entries at the last check. A warning is logged only when it grows.
    std::int64_t reported_unclaimed = 0;
  };

  std::map<std::int64_t, queue> queues;
  std::vector<journal::channel_ref> channels;

  /// Replaces the totals in memory with those read from the file.
  void recount(const std::vector<journal_queue>& stored);

  void add(journal::channel_ref chan);
  /// Gives a channel its deployment's generation, when the channel first fetches.
  void assign_generation(channel& chan);
  void remove(const channel& chan);

  /// Returns the channel that should read the queue, or null. Among the matching channels that have
  /// fetched and not stopped, the latest generation wins, and then the best match.
  channel* owner_of(const queue& state) const;
  /// Returns true if any channel matches the queue, or if the queue awaits a restart.
  bool is_claimed(const queue& state) const;
  /// Returns the IDs of the queues whose test runs have ended.
  std::vector<std::int64_t> finished_test_queues() const;

  /// Makes each queue's owner its reader. Revokes a previous reader's leases, and leaves that queue
  /// unchanged until they have all ended.
  void hand_over();

  /// Sets each channel's meters and `full_reason`. `write_blocker` says why nothing can be written,
  /// or is null.
  void update_channels(const char* write_blocker);

 private:
  std::uint64_t last_generation_ = 0;
};

}  // namespace eddy::store
