#pragma once

#include <map>
#include <vector>

#include "store/journal.hpp"

namespace eddy::store {

/// Which channel reads which of a journal's queues, and how much these hold.
class queue_assignments {
 public:
  struct queue : journal_queue {
    /// The channel that its entries are lent to.
    channel* reader = nullptr;
    std::shared_ptr<std::atomic<bool>> revocation;
    /// The last entry that was lent.
    std::int64_t cursor = 0;
    std::int64_t leased = 0;
    bool may_have_more = true;
    std::int64_t oldest_ms = 0;
    /// Whether its component was stopped or ran out of input, and so has left the entries for its
    /// next run.
    bool awaits_restart = false;
    /// How many unclaimed entries the log last spoke of.
    std::int64_t reported_unclaimed = 0;
  };

  std::map<std::int64_t, queue> queues;
  std::vector<journal::channel_ref> channels;

  /// Takes the file's counts for its own.
  void recount(const std::vector<journal_queue>& stored);

  void add(journal::channel_ref chan);
  /// Ranks a channel when it first reads.
  void assign_generation(channel& chan);
  void remove(const channel& chan);

  /// The channel that should read this queue: of the latest deployment, the one that fits best.
  channel* owner_of(const queue& state) const;
  bool is_claimed(const queue& state) const;
  /// The queues of tests that are over.
  std::vector<std::int64_t> finished_test_queues() const;

  /// Gives each queue to its heir, once the loans to an earlier reader are back.
  void hand_over();

  /// Sets each channel's meters and fullness. `write_blocker` is why nothing can be written, or
  /// null.
  void update_channels(const char* write_blocker);

 private:
  std::uint64_t last_generation_ = 0;
};

}  // namespace eddy::store
