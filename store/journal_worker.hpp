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
    channel* user;
    std::string_view content;
    const std::optional<std::string>* failure;
    result<void>* outcome;
    journal_waiter waiter;
  };

  explicit journal_worker(std::filesystem::path file) : path_{std::move(file)} {}

  result<void> join(const journal::channel_ref& user);
  void leave(channel& user);
  void start_fetch(channel& user, journal_waiter waiter);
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
  std::vector<journal_waiter> done;

 private:
  void open();
  bool try_lock();
  queue_assignments::queue& queue_of(channel& user);
  void write();
  void note_failure(const std::exception& cause);
  bool lend(channel& user);
  void discard_ended_tests();
  void report_unclaimed();
  void look_at_disk();
  void publish();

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
