#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <vector>

#include "core/plugin/output.hpp"
#include "core/runtime/batch_results.hpp"
#include "net/loop/event_loop.hpp"
#include "plugins/lib/batching/combined_entry.hpp"
#include "plugins/lib/batching/downstream.hpp"
#include "plugins/lib/journal/progress_entry.hpp"

namespace eddy::batching {

/// One delivery in a batch, and what has become of its messages so far.
struct member {
  delivery job;
  promise<outcome> done;
  plugin::issued_receipts issued;
  batch_results results{job.messages.size()};
  /// The messages that the next attempt sends. Empty before the first, which sends them all.
  positions pending;
  /// Set if outputs may get the messages although the batch fails, and nobody waits for it.
  std::shared_ptr<journal::progress_entry> progress;

  std::uint64_t lane() const { return job.origin->lane; }

  /// The wait that its last failure asked for. Requires a failure.
  duration retry_after() const { return results.total().failure->retry_after; }
};

/// Whether later messages of the exchange's lane must not pass it.
inline bool keeps_order(const exchange& origin) {
  return origin.from == sender::source && !origin.unordered();
}

using members = std::vector<member>;

/// Fails the revoked members now, so that they neither keep their input waiting nor fail a batch.
/// Returns how many messages they had.
std::size_t remove_revoked(members& all, scheduler& loop);

/// Sends members down the pipeline, together or alone, and completes those that need no more.
class batch_sender {
 public:
  /// What is left of a batch after an attempt.
  struct remainder {
    members unfinished;
    /// Whether one of them may be the cause, so that each must now be sent alone.
    bool suspect = false;
  };

  batch_sender(const downstream& next, const plugin::output_host& here);

  /// Returns the member for a delivery, with receipts from the branches that already have it.
  member admit(delivery job) const;

  /// Sends the members as one batch in `lane`. Once any of them is revoked, so is `control`.
  future<remainder> send(members all, std::uint64_t lane, std::shared_ptr<recall> control);

  /// Sends a member on its own terms, and completes it with the outcome.
  future<void> send_alone(member one) const;

  /// Sends a delivery that joins no batch. Its caller may be on another shard.
  future<outcome> pass_on(delivery job) const;

 private:
  struct sent_batch {
    const members* all;
    recall* control;
  };

  delivery combine(members& all, const std::shared_ptr<exchange>& origin,
                   combined_entry* entry) const;
  void complete(member& one) const;
  void watch_revocations();

  const downstream& next_;
  const plugin::output_host& host_;
  /// The batches that have no outcome yet, and whose members an input could revoke.
  std::list<sent_batch> revocable_;
  net::timer revocation_check_;
};

}  // namespace eddy::batching
