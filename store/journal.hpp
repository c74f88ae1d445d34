#pragma once

#include <atomic>
#include <coroutine>
#include <filesystem>
#include <memory>
#include <optional>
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

/// A coroutine that waits for the journal's thread, and where it goes on.
struct journal_waiter {
  executor* home;
  std::coroutine_handle<> resume;
};

/// An entry that has been handed out. It comes again unless it is removed or set aside.
struct lease {
  journal_entry entry;
  /// Set when its reader should give up on it.
  std::shared_ptr<const std::atomic<bool>> revocation;
};

/// How a loan ended.
struct lease_end {
  enum class disposition : std::uint8_t { delivered, set_aside, returned };

  std::int64_t id = 0;
  std::int64_t queue = 0;
  std::int64_t size = 0;
  disposition how = disposition::delivered;
  std::string failure;
};

/// One running component's use of a journal.
struct channel {
  queue_identity identity;
  /// The same for all channels of one deployment.
  const void* deployment = nullptr;
  /// For all the entries of its pipeline.
  std::int64_t max_bytes = 0;
  /// Whether it only ever sets entries aside, so that it neither creates the journal nor keeps
  /// other processes from it until it has to.
  bool set_aside_only = false;
  metrics::meter due_meter, set_aside_meter, bytes_meter, age_meter;

  /// Why there is no room, or null. Safe from any thread.
  std::atomic<const char*> full_reason = nullptr;

  // The rest belongs to the journal's thread.
  std::optional<std::int64_t> queue;
  /// Later deployments have higher ones. Zero until it first reads.
  std::uint64_t generation = 0;
  bool stopped = false;
  bool ends_when_empty = false;
  /// Whether it makes way for another config, which may have no place for its entries.
  bool retired = false;
  std::optional<journal_waiter> pending_fetch;
  std::vector<lease> fetched;
};

/// Entries that survive a crash, delivered at least once.
///
/// One thread does all its work, and puts whatever is waiting into one transaction. Any shard may
/// call it. Only one process at a time delivers from a file.
class journal {
 public:
  using channel_ref = std::shared_ptr<channel>;

  /// The process's one journal for this file. Nothing is created until it is needed.
  static journal& at(const std::filesystem::path& file);

  explicit journal(std::filesystem::path file);
  ~journal();

  /// Fails if the journal cannot be used, as when another process has it.
  future<result<void>> join(channel_ref chan, scheduler& home);
  /// Records the loans that have ended, and gives up the channel's entries.
  future<void> leave(channel_ref chan, scheduler& home);
  /// The same, without waiting.
  void leave_nowait(channel_ref chan);

  /// Succeeds once the entry is on disk. With a `failure`, it is set aside from the start.
  future<result<void>> append(channel& chan, std::string content,
                              std::optional<std::string> failure, scheduler& home);

  /// Waits for due entries, in the order that they were stored. None means the end.
  future<std::vector<lease>> fetch(channel& chan, scheduler& home);
  void end_lease(lease_end ended);

  /// Ends its reading now, and recalls its loans.
  void stop(channel_ref chan);
  void end_when_empty(channel_ref chan, bool retired);

  /// Reports entries that no channel claims, in the log and in `meter`, now and whenever they
  /// change.
  void audit(metrics::meter meter);

 private:
  class worker_thread;
  std::unique_ptr<worker_thread> thread_;
};

}  // namespace eddy::store
