#pragma once

#include <atomic>
#include <coroutine>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/async/future.hpp"
#include "core/async/scheduler.hpp"
#include "core/base/error.hpp"
#include "core/telemetry/metrics.hpp"
#include "store/journal_file.hpp"

namespace eddy::store {

inline constexpr metrics::family unclaimed_entries{
    "eddy_journal_unclaimed_entries", metrics::kind::gauge, "Entries that no component takes."};
inline constexpr metrics::family lost_entries{
    "eddy_journal_lost_entries_total", metrics::kind::counter, "Entries lost to a damaged file."};

/// A coroutine that waits for the journal's thread, and the executor to resume it on.
struct journal_waiter {
  executor* home;
  std::coroutine_handle<> resume;
};

/// An entry handed to a reader. The entry is delivered again unless the lease ends as `delivered`
/// or `set_aside`.
struct lease {
  journal_entry entry;
  /// Becomes true when the reader should stop trying and return the entry: at a hand-over, at a
  /// stop, or because this entry was dropped.
  std::shared_ptr<const std::atomic<bool>> revocation;
};

/// A reader's report of how a lease ended.
struct lease_end {
  enum class disposition : std::uint8_t { delivered, set_aside, returned, deferred };

  std::int64_t id = 0;
  std::int64_t queue = 0;
  std::int64_t size = 0;
  disposition how = disposition::delivered;
  /// The last error of an entry that is set aside or deferred.
  std::string failure;
  /// How many deliveries of the entry have failed in all.
  std::int64_t attempts = 0;
  /// When a deferred entry is due again, since the Unix epoch.
  std::int64_t next_try_ms = 0;
  /// Replaces the entry's `progress`, unless the entry was delivered.
  std::optional<std::string> progress;
  /// Replaces the entry's content, unless the entry was delivered.
  std::optional<std::string> remaining;
};

/// The last error of an entry that its reader is still trying to deliver.
struct lease_failure {
  std::int64_t id = 0;
  std::int64_t queue = 0;
  std::int64_t attempts = 0;
  std::string failure;
};

/// One running component's connection to a journal, through which it appends and reads entries.
struct channel {
  queue_identity identity;
  /// An opaque token that all channels of one deployment share.
  const void* deployment = nullptr;
  /// The limit on the total size of the pipeline's entries.
  std::int64_t max_bytes = 0;
  /// Whether the component stores only entries that it sets aside. Such a channel does not create
  /// or lock the journal until it has an entry to write or deliver.
  bool set_aside_only = false;
  metrics::meter due_meter, set_aside_meter, bytes_meter, age_meter, lost_meter;

  /// Why the journal cannot take more entries, or null if it can. Safe to read from any thread.
  std::atomic<const char*> full_reason = nullptr;
  /// Whether the pipeline's entries take half of `max_bytes`. Safe to read from any thread.
  std::atomic<bool> half_full = false;

  /// Whether a rewind waits for its commit. Nothing is leased meanwhile.
  std::atomic<bool> rewinding = false;

  // Only the journal's thread uses the remaining members.
  std::optional<std::int64_t> queue;
  /// The queues that the channel reads, or is about to.
  std::set<std::int64_t> queues;
  /// Ranks deployments: a later one has a higher number. Zero until the channel first fetches.
  std::uint64_t generation = 0;
  bool stopped = false;
  bool ends_when_empty = false;
  /// Whether another config replaces this one. The new config may not claim the channel's entries.
  bool retired = false;
  std::optional<journal_waiter> pending_fetch;
  std::vector<lease> fetched;
};

/// A durable message queue: entries survive a crash, and are delivered at least once.
///
/// One thread does all the work, and commits all pending writes in one transaction. Any shard may
/// call the journal. Only one process at a time may deliver from a file. A damaged file is
/// salvaged when the damage is met.
class journal {
 public:
  using channel_ref = std::shared_ptr<channel>;

  /// Returns the process-wide journal for `file`. The file is not created until it is needed.
  static journal& at(const std::filesystem::path& file);

  explicit journal(std::filesystem::path file);
  ~journal();

  /// Registers a channel. Fails if the journal cannot be used, for example because another process
  /// has locked it.
  future<result<void>> join(channel_ref chan, scheduler& home);
  /// Commits the leases that have ended, then unregisters the channel and releases its queues.
  future<void> leave(channel_ref chan, scheduler& home);
  /// Like `leave`, but returns at once.
  void leave_nowait(channel_ref chan);

  /// Stores an entry, and succeeds once it is on disk. With a `failure`, the entry is stored as set
  /// aside.
  future<result<void>> append(channel& chan, std::string content,
                              std::optional<std::string> failure, scheduler& home,
                              std::string progress = {});

  /// Waits for due entries and leases them, in the order that their queue stored them. A deferred
  /// entry comes when its time has. Returns an empty vector when the channel's reading has ended.
  future<std::vector<lease>> fetch(channel& chan, scheduler& home);
  /// Makes a fetch that is waiting return now, with no entries.
  void interrupt_fetch(channel_ref chan);
  /// Makes the next fetch start again from the oldest entry that is not leased. Call it between
  /// fetches, after ending the leases of the entries that should come again.
  void rewind(channel_ref chan);
  /// Reports how a lease ended. The report is committed shortly afterwards, or by `leave`.
  void end_lease(lease_end ended);
  /// Stores the error with the next commit, for `eddy journal list`. The lease goes on.
  void note_failure(lease_failure failed);
  /// Makes the deferred entries of the channel's queues due now.
  void retry_deferred(channel_ref chan);

  /// Ends the channel's reading now, and revokes its leases.
  void stop(channel_ref chan);
  /// Ends the channel's reading once it has fetched every due entry, deferred ones included. Only
  /// a retired channel also waits for its open leases. See `channel::retired`.
  void end_when_empty(channel_ref chan, bool retired);

  /// Starts reporting the entries that no channel claims. Keeps their count in `meter`, and logs a
  /// warning whenever a queue's count grows.
  void watch_unclaimed(metrics::meter meter);

 private:
  class worker_thread;
  std::unique_ptr<worker_thread> thread_;
};

}  // namespace eddy::store
