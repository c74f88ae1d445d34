#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "core/base/file_descriptor.hpp"
#include "store/journal.hpp"
#include "store/queue_assignments.hpp"

namespace eddy::store {

/// All that a journal's thread does, without the thread.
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
  void audit(metrics::meter meter);

  /// Writes `appends` and `ended_leases` in one transaction.
  void commit();
  /// Looks for changes by other processes, and tidies up. True if it has more to do.
  bool maintain();
  /// Answers the fetches that can be, and brings meters up to date.
  void serve();

  std::vector<pending_append> appends;
  std::vector<lease_end> ended_leases;
  /// Those whose wait is over.
  std::vector<journal_waiter> ready_waiters;

 private:
  void open();
  bool try_lock();
  queue_assignments::queue& queue_of(channel& chan);
  void write();
  void record_failure(const std::exception& cause);
  bool lease_entries(channel& chan);
  void discard_test_queues();
  void report_unclaimed();
  void check_disk_space();
  void update_channels();

  std::filesystem::path path_;
  /// Before the file, so that it is released after that is closed.
  file_descriptor lock_;
  std::optional<journal_file> file_;
  queue_assignments assignments_;
  metrics::meter unclaimed_meter_;
  /// The bytes of the last write, if it failed.
  std::optional<std::int64_t> failed_bytes_;
  bool disk_low_ = false;
};

}  // namespace eddy::store
