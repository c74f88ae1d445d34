#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "store/journal.hpp"

namespace eddy::store {

/// Decides which channel reads each of a journal's queues, and publishes the queues' totals.
///
/// A queue has one reader at a time. When a better channel appears, as after a reload, the old
/// reader's leases are revoked. The new reader starts once they have all ended.
///
/// Only joining and leaving look at every queue. All other work is for the queues that changed.
class queue_assignments {
 public:
  struct queue : journal_queue {
    /// The channel that should read the queue. Among the matching channels that have fetched and
    /// not stopped, the latest generation wins, and then the best match.
    channel* owner = nullptr;
    /// The channel that currently leases this queue's entries.
    channel* reader = nullptr;
    /// Whether the reader's leases were revoked, so that it gets no more.
    bool revoked = false;
    /// The revocation flag of each lease that has not ended, by entry ID.
    std::unordered_map<std::int64_t, std::shared_ptr<std::atomic<bool>>> leases;
    /// The ID of the last waiting entry that was leased.
    std::int64_t cursor = 0;
    /// False once a read found nothing after `cursor`.
    bool may_have_more = true;
    /// Whether the entry after `cursor` had to wait because it is suspected of a crash.
    bool suspect_waits = false;
    std::int64_t oldest_ms = 0;
    /// The number of channels that match the queue.
    std::int64_t matches = 0;
    /// Whether the queue's component was stopped or ran out of input. The entries then wait for the
    /// pipeline's next run, and do not count as unclaimed.
    bool awaits_restart = false;
    /// The count of unclaimed entries at the last check. A warning is logged only when it grows.
    std::int64_t reported_unclaimed = 0;
    /// Entries lost to damage that no reader's meter has counted yet.
    std::int64_t lost = 0;

    bool is_claimed() const { return awaits_restart || matches != 0; }
  };

  std::map<std::int64_t, queue> queues;

  /// Returns the queue with this ID. Adds it if it is new.
  queue& find_or_add(std::int64_t id, const queue_identity& identity);
  void set_totals(queue& state, const queue_totals& totals);
  /// Replaces the totals in memory with those read from the file.
  void recount(const std::vector<journal_queue>& stored);
  void erase(std::int64_t id);

  void add(journal::channel_ref chan);
  /// Gives a channel its deployment's generation, when the channel first fetches.
  void assign_generation(channel& chan);
  void stop(channel& chan);
  void remove(channel& chan);

  /// Returns the IDs of the queues whose test runs have ended.
  std::vector<std::int64_t> finished_test_queues() const;

  /// Has the next `settle` look at the queue.
  void touch(std::int64_t id) { changed_.insert(id); }
  /// Makes each changed queue's owner its reader, and updates the meters. Revokes a previous
  /// reader's leases, and leaves that queue with it until they have all ended. Adds the channels
  /// concerned to `affected`.
  void settle(std::set<channel*>& affected);

  /// Says why nothing can be written, or null. This sets every channel's `full_reason`.
  void set_write_blocker(const char* reason);

 private:
  struct pipeline {
    std::int64_t bytes = 0;
    /// By `max_bytes`, and then in the order in which they joined.
    std::multimap<std::int64_t, journal::channel_ref> channels;
  };

  void choose_owner(queue& state);
  void set_channels(queue& state, channel* owner, channel* reader);
  void hand_over(queue& state);
  void update_meters(const channel& chan);
  bool may_use_reserve(const channel& chan, const pipeline& own) const;
  void update_full_reason(channel& chan, const pipeline& own) const;

  std::map<std::string, pipeline> pipelines_;
  std::set<std::int64_t> changed_;
  /// The channels whose meters the next `settle` updates.
  std::set<channel*> outdated_;
  const char* write_blocker_ = nullptr;
  std::uint64_t last_generation_ = 0;
};

}  // namespace eddy::store
