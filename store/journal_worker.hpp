#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "core/base/file_descriptor.hpp"
#include "store/journal.hpp"
#include "store/queue_assignments.hpp"

namespace eddy::store {

/// The journal's logic: commits, leases and maintenance. Not thread-safe; `journal` calls it from
/// one thread.
class journal_worker {
 public:
  struct pending_append {
    channel* chan;
    std::string_view content;
    const std::optional<std::string>* failure;
    result<void>* outcome;
    journal_waiter waiter;
  };

  explicit journal_worker(std::filesystem::path file) : path_{std::move(file)} {}

  result<void> join(const journal::channel_ref& chan);
  void leave(channel& chan);
  void start_fetch(channel& chan, journal_waiter waiter);
  void watch_unclaimed(metrics::meter meter);

  /// Writes `appends` and `ended_leases` in one transaction.
  void commit();
  /// Does the periodic work: picks up other processes' changes, reclaims space, and retests the
  /// file after a failure. Returns true if it should be called again soon.
  bool maintain();
  /// Reassigns queues, completes the fetches that are ready, and updates each channel's status.
  void serve();

  std::vector<pending_append> appends;
  std::vector<lease_end> ended_leases;
  /// The coroutines that the caller should now resume.
  std::vector<journal_waiter> ready_waiters;

 private:
  void open();
  /// Takes the lock that lets this process deliver. Returns false if another process holds it.
  bool try_lock();
  /// Returns the queue that the channel appends to. Locks and opens the journal first, or throws.
  queue_assignments::queue& queue_of(channel& chan);
  void write();
  void record_failure(const std::exception& cause);
  bool lease_entries(channel& chan);
  void discard_test_queues();
  void report_unclaimed();
  void check_disk_space();
  void update_channels();

  std::filesystem::path path_;
  /// Declared before `file_`, so that the lock is released after the file is closed.
  file_descriptor lock_;
  std::optional<journal_file> file_;
  queue_assignments assignments_;
  metrics::meter unclaimed_meter_;
  /// Set after a failure: the size of the probe that must succeed before writes resume.
  std::optional<std::int64_t> failed_bytes_;
  bool disk_low_ = false;
};

}  // namespace eddy::store
