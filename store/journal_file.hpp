#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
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

/// A log alone counts, as a damaged journal.
inline bool journal_exists(const std::filesystem::path& file) {
  return std::filesystem::exists(file) || std::filesystem::exists(file.string() + "-wal");
}

/// The numeric values are part of the stored format.
enum class entry_state : std::uint8_t { waiting, deferred, set_aside };

inline constexpr std::string_view damaged_entry_error =
    "the entry is damaged: its checksum is wrong";

/// One stored batch.
struct journal_entry {
  std::int64_t id = 0;
  std::int64_t queue = 0;
  /// Since the Unix epoch, like `next_try_ms`.
  std::int64_t stored_at_ms = 0;
  /// The entry's `footprint` on disk, in bytes.
  std::int64_t size = 0;
  /// The last error, if a delivery has failed.
  std::optional<std::string> failure;
  std::string content;
  /// How many deliveries of the entry have failed.
  std::int64_t attempts = 0;
  /// The reader's own record of which parts of the entry have been delivered. Usually empty.
  std::string progress;
  entry_state state = entry_state::waiting;
  /// When a deferred entry is due again.
  std::int64_t next_try_ms = 0;
  /// Whether the content fails its checksum. Known only if the content was loaded.
  bool damaged = false;
};

struct queue_totals {
  /// The number of entries that await delivery, including leased and deferred ones.
  std::int64_t due = 0;
  std::int64_t deferred = 0;
  std::int64_t set_aside = 0;
  std::int64_t bytes = 0;
};

/// The entries stored under one identity.
struct journal_queue : queue_totals {
  std::int64_t id = 0;
  queue_identity identity;
  /// Whether a component claimed the queue when eddy last checked.
  bool claimed = true;
};

/// Reads and writes the journal's SQLite tables. Each call blocks, and throws on failure. If
/// `is_damage` holds for the exception, `salvage` is the remedy.
class journal_file {
 public:
  using visitor = std::function<void(const journal_entry&)>;

  explicit journal_file(const std::filesystem::path& file);
  ~journal_file();

  /// Estimates the bytes that an entry occupies in the file, including unusable space in its pages.
  static std::int64_t footprint(std::size_t content_size);

  /// Runs `changes` in one transaction, and syncs it. Rolls back if `changes` throws. Returns the
  /// new totals of the queues that changed, by ID. Every change to an entry needs a transaction.
  std::map<std::int64_t, queue_totals> transact(const std::function<void()>& changes);

  std::vector<journal_queue> queues();
  /// Returns the ID of the queue with exactly this identity. Creates the queue if necessary.
  std::int64_t queue_for(const queue_identity& identity);
  void mark_claimed(std::int64_t queue, bool claimed);
  /// Removes a queue and its entries. A later queue may reuse the ID.
  void remove_queue(std::int64_t queue);

  /// Stores an entry and returns its ID. IDs increase, and are unique in the journal. With a
  /// `failure`, the entry is stored as set aside.
  std::int64_t insert(std::int64_t queue, std::string_view content,
                      const std::optional<std::string>& failure, std::string_view progress = {});
  /// Does nothing if the entry is gone.
  void remove(std::int64_t queue, std::int64_t id, std::int64_t size);
  /// Lets `change` set an entry's state, failure, attempts, next try and progress. Returns false if
  /// the entry is gone.
  bool amend(std::int64_t queue, std::int64_t id,
             const std::function<void(journal_entry&)>& change);
  /// Does nothing if the entry is gone.
  void replace_content(std::int64_t queue, std::int64_t id, std::string_view content);
  /// Moves an entry to the end of queue `to`, as waiting and under a new ID. Does nothing if the
  /// entry is gone.
  void requeue(std::int64_t queue, std::int64_t id, std::int64_t to);
  /// Makes the queue's deferred entries due now.
  void retry_deferred(std::int64_t queue);

  /// Returns the queue's waiting entries after `id`, in order. Stops at `count` entries, or once
  /// their content reaches `bytes`, so a larger entry is still returned.
  std::vector<journal_entry> waiting_after(std::int64_t queue, std::int64_t id, std::size_t count,
                                           std::size_t bytes);
  /// Visits the ID and next try of the queue's deferred entries, earliest first, while `visit`
  /// returns true.
  void for_each_deferred(std::int64_t queue,
                         const std::function<bool(std::int64_t, std::int64_t)>& visit);
  /// Returns when the queue's oldest entry among those that come next was stored, if there is one.
  std::optional<std::int64_t> oldest_due_ms(std::int64_t queue);
  std::optional<journal_entry> find(std::int64_t queue, std::int64_t id, bool with_content);
  /// Visits the queue's entries without their content: all, or only those that have failed.
  void for_each(std::int64_t queue, bool only_failed, const visitor& visit);

  /// Throws `damage` if the queue's waiting entries are fewer or more than its totals say.
  void verify_count(std::int64_t queue);
  /// Reads the whole file, and describes each problem. Damaged entries that are already set aside
  /// are no problem.
  std::vector<std::string> check();

  /// Returns true if another connection has written to the file since the last call.
  bool changed_externally();
  /// Returns true if the open file or its log is no longer at its path, so that a commit to it
  /// would not survive a restart.
  bool is_unlinked() const;
  /// Writes a copy of the open file as the journal's replacement. Throws if another database has
  /// taken its path.
  void write_replacement();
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
