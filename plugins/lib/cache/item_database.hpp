#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "plugins/lib/cache/basic_cache.hpp"
#include "store/database.hpp"

namespace eddy::caching {

/// A connection to one cache's rows in an SQLite file. All queued work shares one transaction, and
/// therefore one sync.
class item_database : public std::enable_shared_from_this<item_database> {
 public:
  /// Throws if the file cannot be used.
  item_database(const std::filesystem::path& file, std::string pipeline, std::string label);

  /// Runs `work`, and blocks until its writes are on disk. A nested call joins the outer
  /// transaction.
  result<void> run(const basic_cache::operations& work);
  /// Like `run`, but runs `work` on the blocking pool and resumes on `loop`.
  future<result<void>> run_async(scheduler& loop, const basic_cache::operations& work);
  /// Returns true if the calling thread is inside this database's `work`.
  bool is_running_work() const;

  // Call these only from inside `work`. They throw on failure.
  std::optional<std::string> load(std::string_view key);
  bool store(std::string_view key, std::string_view content, std::optional<duration> ttl,
             bool replace);
  void erase(std::string_view key);
  void erase_all();

 private:
  struct job {
    const basic_cache::operations* work;
    result<void>* status;
    std::function<void()> on_done;
  };

  void run_queued();
  void commit(std::vector<job>& jobs);
  void begin_write();
  /// Resets `statement`, and binds the pipeline, the label and `key`.
  SQLite::Statement& bind_key(SQLite::Statement& statement, std::string_view key) const;

  std::string pipeline_;
  std::string label_;
  /// Held for a whole transaction. Guards the members from here to `writes_`.
  std::mutex transaction_mutex_;
  SQLite::Database db_;
  SQLite::Statement select_;
  SQLite::Statement upsert_;
  SQLite::Statement delete_;
  SQLite::Statement sweep_;
  std::optional<SQLite::Transaction> transaction_;
  std::int64_t writes_ = 0;

  std::mutex queue_mutex_;
  std::vector<job> queue_;
  bool runner_posted_ = false;
};

}  // namespace eddy::caching
