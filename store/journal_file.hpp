#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "store/queue_identity.hpp"

namespace eddy::store {

/// Returns the path of a data directory's journal.
inline std::filesystem::path journal_path(const std::filesystem::path& data_dir) {
  return data_dir / "journal.db";
}

/// One stored batch.
struct journal_entry {
  std::int64_t id = 0;
  std::int64_t queue = 0;
  /// Since the Unix epoch.
  std::int64_t stored_at_ms = 0;
  /// The entry's `footprint` on disk, in bytes.
  std::int64_t size = 0;
  /// Why the entry was set aside. Unset while the entry is due.
  std::optional<std::string> failure;
  std::string content;
  /// How many deliveries of the entry have failed.
  std::int64_t attempts = 0;
  /// The reader's own record of which parts of the entry have been delivered. Usually empty.
  std::string progress;
};

/// The entries stored under one identity, with their totals.
struct journal_queue {
  std::int64_t id = 0;
  queue_identity identity;
  /// Whether a component claimed the queue when eddy last checked.
  bool claimed = true;
  /// The number of entries that await delivery, including leased ones.
  std::int64_t due = 0;
  std::int64_t set_aside = 0;
  std::int64_t bytes = 0;
};

/// Reads and writes the journal's SQLite tables. Each call blocks, and throws on failure.
class journal_file {
 public:
  explicit journal_file(const std::filesystem::path& file);
  ~journal_file();

  /// Estimates the bytes that an entry occupies in the file, including unusable space in its pages.
  static std::int64_t footprint(std::size_t content_size);

  /// Runs `changes` in one transaction, and syncs it. Rolls back if `changes` throws.
  void transact(const std::function<void()>& changes);

  /// Returns every queue with its totals. This scans the index of all entries.
  std::vector<journal_queue> queues();
  /// Returns the ID of the queue with exactly this identity. Creates the queue if necessary.
  std::int64_t queue_for(const queue_identity& identity);
  void mark_claimed(std::int64_t queue, bool claimed);
  /// Removes a queue and its entries. A later queue may reuse the ID.
  void remove_queue(std::int64_t queue);

  /// Stores an entry and returns its ID. IDs increase, and are never reused. With a `failure`, the
  /// entry is stored as set aside.
  std::int64_t insert(std::int64_t queue, std::string_view content,
                      const std::optional<std::string>& failure);
  void remove(std::int64_t id);
  void set_aside(std::int64_t id, const std::string& failure);
  /// Makes an entry due again, at the end of `queue`, and returns its new ID.
  std::int64_t requeue(std::int64_t id, std::int64_t queue);

  /// Returns the queue's due entries after `id`, in order. Stops at `count` entries, or once their
  /// content reaches `bytes`, so a larger entry is still returned.
  std::vector<journal_entry> due_after(std::int64_t queue, std::int64_t id, std::size_t count,
                                       std::size_t bytes);
  /// Returns when the queue's first due entry was stored, if there is one.
  std::optional<std::int64_t> oldest_due_ms(std::int64_t queue);
  std::optional<journal_entry> find(std::int64_t id);
  /// Visits each entry that is set aside or in an unclaimed queue. Does not load its content.
  void for_each_stuck(const std::function<void(const journal_entry&)>& visit);

  /// Returns true if another connection has written to the file since the last call.
  bool changed_externally();
  /// Returns some free pages to the file system, if there are many. With `urgent`, does not wait
  /// for the cheapest moment. Returns true if more pages remain to be reclaimed.
  bool reclaim(bool urgent);
  /// Erases every trace of removed entries from disk. Takes as long as copying the remaining
  /// entries.
  void erase_removed();
  /// Writes and deletes `bytes` of filler, to test whether writes work again. Throws if they do
  /// not.
  void probe(std::int64_t bytes);

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace eddy::store
