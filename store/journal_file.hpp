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

/// The journal of a data directory.
inline std::filesystem::path journal_path(const std::filesystem::path& data_dir) {
  return data_dir / "journal.db";
}

struct journal_entry {
  std::int64_t id = 0;
  std::int64_t queue = 0;
  /// Since the Unix epoch.
  std::int64_t stored_at_ms = 0;
  /// What it takes on disk.
  std::int64_t size = 0;
  /// Why it was set aside, if it was.
  std::optional<std::string> failure;
  std::string content;
};

/// The entries of one component.
struct journal_queue {
  std::int64_t id = 0;
  queue_identity owner;
  /// Whether a component took its entries when eddy last looked.
  bool claimed = true;
  std::int64_t due = 0;
  std::int64_t set_aside = 0;
  std::int64_t bytes = 0;
};

/// The journal's tables. Each call blocks, and throws if it fails.
class journal_file {
 public:
  explicit journal_file(const std::filesystem::path& file);
  ~journal_file();

  /// The share of the file that an entry takes, with the rest of its page if nothing else fits.
  static std::int64_t footprint(std::size_t content_size);

  /// Makes all of `changes` or none, and syncs them.
  void transact(const std::function<void()>& changes);

  /// Counts every entry.
  std::vector<journal_queue> queues();
  std::int64_t queue_for(const queue_identity& owner);
  void mark_claimed(std::int64_t queue, bool claimed);
  /// Removes a queue with its entries. A later queue may get its ID.
  void remove_queue(std::int64_t queue);

  /// Returns its ID. IDs only ever grow.
  std::int64_t insert(std::int64_t queue, std::string_view content,
                      const std::optional<std::string>& failure);
  void remove(std::int64_t id);
  void set_aside(std::int64_t id, const std::string& failure);
  /// Makes an entry due again, at the end of `queue`, and returns its new ID.
  std::int64_t requeue(std::int64_t id, std::int64_t queue);

  /// The next due entries, at least one if there is any.
  std::vector<journal_entry> due_after(std::int64_t queue, std::int64_t id, std::size_t count,
                                       std::size_t bytes);
  std::optional<std::int64_t> oldest_due_ms(std::int64_t queue);
  std::optional<journal_entry> find(std::int64_t id);
  /// Visits, without their content, the entries that are set aside or in an unclaimed queue.
  void each_stranded(const std::function<void(const journal_entry&)>& visit);

  /// Whether another process has written since the last call.
  bool changed_externally();
  /// Gives some free pages back to the disk, if there are many. True if there is more to do.
  bool reclaim(bool urgent);
  /// Leaves nothing of removed entries on disk. It takes as long as copying all the others.
  void erase_removed();
  /// Writes and removes `bytes`, to learn whether that is possible again.
  void probe(std::int64_t bytes);

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace eddy::store
