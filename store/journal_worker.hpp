#pragma once

#include <filesystem>
#include <optional>
#include <variant>
#include <vector>

#include "core/base/file_descriptor.hpp"
#include "store/crash_counts.hpp"
#include "store/journal.hpp"
#include "store/queue_assignments.hpp"

namespace eddy::store {

struct rewind_request {
  journal::channel_ref chan;
};

/// What a reader reports for the next commit. A channel asks for its deferred entries to be
/// retried.
using lease_report = std::variant<lease_end, lease_failure, journal::channel_ref, rewind_request>;

/// The journal's logic: commits, leases and maintenance. Not thread-safe; `journal` calls it from
/// one thread.
class journal_worker {
 public:
  struct pending_append {
    channel* chan;
    std::string_view content;
    const std::optional<std::string>* failure;
    std::string_view progress;
    result<void>* outcome;
    journal_waiter waiter;
  };

  explicit journal_worker(std::filesystem::path file) : path_{std::move(file)} {}

  result<void> join(const journal::channel_ref& chan);
  void leave(channel& chan);
  void start_fetch(channel& chan, journal_waiter waiter);
  void interrupt_fetch(channel& chan);
  void stop(channel& chan);
  void end_when_empty(channel& chan, bool retired);
  void watch_unclaimed(metrics::meter meter);

  /// Writes `appends` and `reports` in one transaction.
  void commit();
  /// Does the periodic work: picks up other processes' changes, reclaims space, and retests the
  /// file after a failure. Returns true if it should be called again soon.
  bool maintain();
  /// Reassigns queues, completes the fetches that are ready, and updates each channel's status.
  void serve();
  /// Returns when `serve` must next be called for a deferred entry.
  instant next_try() const;
  /// Returns how long a report may wait for its commit.
  duration report_delay() const;

  std::vector<pending_append> appends;
  std::vector<lease_report> reports;
  /// The coroutines that the caller should now resume.
  std::vector<journal_waiter> ready_waiters;

 private:
  using queue = queue_assignments::queue;

  // The file, in journal_worker.cpp.
  void open();
  /// Takes the lock that lets this process deliver. Returns false if another process holds it.
  bool try_lock();
  /// Like `try_lock`, but throws.
  void lock();
  /// Reads the queues again, and revokes the leases of entries that are gone.
  void reload();
  /// Runs `work`. If that meets damage, salvages the file and runs it again. Throws on failure.
  void with_salvage(const std::function<void()>& work);
  void salvage_file(const std::exception& cause);
  void restore_if_unlinked();
  /// Finds or creates the queue that the channel appends to. Locks and opens the journal first.
  void prepare_queue(channel& chan);
  void transact(const std::function<void()>& changes);
  void write();
  void write_report(const lease_report& report);
  void record_failure(const std::exception& cause);
  bool maintain_file();
  void discard_test_queues();
  void report_unclaimed();
  void check_disk_space();
  void settle();

  // Leasing, in journal_leases.cpp.
  /// Leases due entries into `chan.fetched`. Returns true if the fetch is complete, because it has
  /// entries or because the channel's reading has ended.
  bool lease_entries(channel& chan);
  void lease_deferred(queue& from, channel& chan);
  void lease_waiting(queue& from, channel& chan);
  /// Leases the entry or sets it aside. Returns false if it has to wait.
  bool lease_one(journal_entry&& entry, queue& from, channel& chan);
  void set_aside(const journal_entry& entry, const queue& from, std::string_view why);
  /// Forgets the leases that the committed `reports` ended.
  void close_leases();
  void rewind(channel& chan);
  std::string leases_path() const { return path_.string() + ".leases"; }

  std::filesystem::path path_;
  /// Whether the file's removal has been logged, and the file is not written again yet.
  bool restoring_ = false;
  /// Declared before `file_`, so that the lock is released after the file is closed.
  file_descriptor lock_;
  std::optional<journal_file> file_;
  /// Set once an entry has been leased.
  std::optional<crash_counts> crashes_;
  queue_assignments assignments_;
  /// The channels whose fetch may now be complete.
  std::set<channel*> to_serve_;
  /// When a deferred entry is due, with its queue.
  std::set<std::pair<std::int64_t, std::int64_t>> next_tries_;
  /// The queues whose next entry waits for its turn as a suspect of `crashes_`.
  std::set<std::int64_t> held_back_;
  metrics::meter unclaimed_meter_;
  /// Set after a failure: the size of the probe that must succeed before writes resume.
  std::optional<std::int64_t> failed_bytes_;
  /// A salvage reads the whole file, so one that failed is not repeated at once.
  instant next_salvage_;
  bool disk_low_ = false;
};

}  // namespace eddy::store
