#include "plugins/lib/artifacts/expiry_index.hpp"

#include <map>
#include <random>

#include <fcntl.h>
#include <sqlite3.h>

#include "core/telemetry/log.hpp"
#include "store/data_dir.hpp"
#include "store/database.hpp"

namespace eddy::artifacts {
namespace {

using namespace std::chrono_literals;

constexpr const char* index_file = "file_put.db";

constexpr const char* index_migrations[] = {R"(
  CREATE TABLE expiring (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    expires INTEGER NOT NULL,  -- Milliseconds since 1970.
    owner INTEGER NOT NULL,    -- The byte of file_put.lock that its process locks while it lives.
    directory TEXT NOT NULL,
    name TEXT NOT NULL,
    own_folders INTEGER NOT NULL,
    inode INTEGER, size INTEGER, modified INTEGER);
  CREATE INDEX by_expiry ON expiring (expires);
)"};

/// Under load, one sweep and its commit serve many requests.
constexpr auto min_sweep_interval = 200ms;
/// Periodic sweeps find the files left by other processes that shared the data directory.
constexpr auto max_sweep_interval = 60s;
constexpr auto removal_retry_delay = 10min;

}  // namespace

/// The index's SQLite table. Its functions throw on failure.
class expiry_index::table {
 public:
  struct row {
    std::int64_t id = 0;
    time_point expiry;
    std::int64_t owner = 0;
    stored_file file;
  };

  explicit table(const std::filesystem::path& data_dir)
      : db_{store::open_database(data_dir / index_file, index_migrations)} {
    const auto locks = data_dir / "file_put.lock";
    store::create_private(locks);
    locks_ = file_descriptor{::open(locks.c_str(), O_RDWR | O_CLOEXEC)};
    std::random_device entropy;
    self_ = std::uniform_int_distribution<std::int64_t>{0, INT64_MAX / 2}(entropy);
    auto owner_lock = byte_of(self_);
    if (::fcntl(locks_.get(), F_OFD_SETLK, &owner_lock) != 0) {
      throw std::system_error{errno, std::generic_category(), "cannot lock " + locks.string()};
    }
  }

  /// Returns true if another process wrote the row and is still running. That process sweeps its
  /// own rows.
  bool has_other_live_owner(const row& one) const {
    auto probe = byte_of(one.owner);
    return ::fcntl(locks_.get(), F_OFD_GETLK, &probe) != 0 || probe.l_type != F_UNLCK;
  }

  std::int64_t insert(const stored_file& file, time_point expiry) {
    SQLite::Statement add{db_, "INSERT INTO expiring VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)"};
    add.bind(1, ticks(expiry));
    add.bind(2, self_);
    add.bind(3, file.directory.native());
    add.bind(4, file.name.text());
    add.bind(5, static_cast<std::int64_t>(file.created_folders));
    if (file.identity) {
      add.bind(6, file.identity->inode);
      add.bind(7, file.identity->size);
      add.bind(8, file.identity->modified);
    }
    add.exec();
    return db_.getLastInsertRowid();
  }

  /// Returns the next page of rows that have expired by `due`, in order, starting after `last`.
  std::vector<row> expired(time_point due, const row& last) {
    SQLite::Statement find{db_,
                           "SELECT * FROM expiring WHERE expires <= ? AND (expires, id) > (?, ?) "
                           "ORDER BY expires, id LIMIT 500"};
    find.bind(1, ticks(due));
    find.bind(2, ticks(last.expiry));
    find.bind(3, last.id);
    std::vector<row> rows;
    while (find.executeStep()) {
      const auto number = [&](const char* column) { return find.getColumn(column).getInt64(); };
      auto name = file_name::parse(find.getColumn("name").getString());
      if (!name) continue;
      stored_file file{find.getColumn("directory").getString(), std::move(*name),
                       static_cast<std::size_t>(number("own_folders"))};
      if (!find.isColumnNull("inode")) {
        file.identity = {number("inode"), number("size"), number("modified")};
      }
      rows.push_back({number("id"), time_point{time_point::duration{number("expires")}},
                      number("owner"), std::move(file)});
    }
    return rows;
  }

  /// Deletes the rows of the removed files, and postpones the failed ones until `retry`.
  void finish_sweep(const std::vector<std::int64_t>& removed_ids,
                    const std::vector<std::int64_t>& failed_ids, time_point retry) {
    SQLite::Transaction change{db_, SQLite::TransactionBehavior::IMMEDIATE};
    SQLite::Statement forget{db_, "DELETE FROM expiring WHERE id = ?1"};
    SQLite::Statement postpone{db_, "UPDATE expiring SET expires = ?2 WHERE id = ?1"};
    postpone.bind(2, ticks(retry));
    for (auto [statement, ids] :
         {std::pair{&forget, &removed_ids}, std::pair{&postpone, &failed_ids}}) {
      for (const auto id : *ids) {
        statement->bind(1, id);
        statement->exec();
        statement->reset();
      }
    }
    change.commit();
  }

  time_point next_expiry(time_point after) {
    SQLite::Statement find{db_,
                           "SELECT expires FROM expiring WHERE expires > ? ORDER BY 1 LIMIT 1"};
    find.bind(1, ticks(after));
    return find.executeStep() ? time_point{time_point::duration{find.getColumn(0).getInt64()}}
                              : time_point::max();
  }

 private:
  static std::int64_t ticks(time_point time) { return time.time_since_epoch().count(); }

  static struct flock byte_of(std::int64_t owner) {
    return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = owner, .l_len = 1, .l_pid = 0};
  }

  SQLite::Database db_;
  file_descriptor locks_;
  std::int64_t self_ = 0;
};

std::shared_ptr<expiry_index> expiry_index::in(const std::filesystem::path& data_dir) {
  static std::mutex mutex;
  static std::map<std::filesystem::path, std::weak_ptr<expiry_index>> running;
  const auto place = std::filesystem::absolute(data_dir);
  const std::lock_guard lock{mutex};
  auto found = running[place].lock();
  if (!found) running[place] = found = std::make_shared<expiry_index>(place);
  return found;
}

expiry_index::expiry_index(std::filesystem::path data_dir)
    : data_dir_{std::move(data_dir)}, sweeper_{[this] { sweep_until_stopped(); }} {}

expiry_index::~expiry_index() {
  {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
  }
  changed_.notify_one();
  sweeper_.join();
}

expiry_index::time_point expiry_index::now() {
  return std::chrono::floor<time_point::duration>(std::chrono::system_clock::now());
}

result<expiry_index::lease> expiry_index::record(const stored_file& file, duration ttl) {
  const auto expiry = now() + std::chrono::ceil<time_point::duration>(ttl);
  const auto refuse = [](fault kind, const std::exception& cause) {
    return fail(kind, std::string{"cannot record when the file expires: "} + cause.what());
  };
  try {
    const std::lock_guard table_lock{table_mutex_};
    if (!table_) table_ = std::make_unique<table>(data_dir_);
    const auto id = table_->insert(file, expiry);
    const std::lock_guard lock{mutex_};
    leased_.insert(id);
    return lease{this, [self = shared_from_this(), id, expiry](const void* /*expiry_index*/) {
                   self->release(id, expiry);
                 }};
  } catch (const SQLite::Exception& thrown) {
    return refuse(thrown.getErrorCode() == SQLITE_FULL ? fault::unavailable : fault::processing,
                  thrown);
  } catch (const std::runtime_error& thrown) {
    return refuse(fault::processing, thrown);
  }
}

void expiry_index::release(std::int64_t id, time_point expiry) {
  const std::lock_guard lock{mutex_};
  leased_.erase(id);
  if (expiry >= next_sweep_) return;
  next_sweep_ = expiry;
  changed_.notify_one();
}

bool expiry_index::is_leased(std::int64_t id) {
  const std::lock_guard lock{mutex_};
  return leased_.contains(id);
}

void expiry_index::sweep_until_stopped() {
  std::unique_lock lock{mutex_};
  for (;;) {
    const bool last = stopping_;
    next_sweep_ = now() + max_sweep_interval;
    lock.unlock();
    auto next_expiry = time_point::max();
    try {
      next_expiry = sweep();
    } catch (const std::exception& thrown) {
      log::write(log::level::error, "cannot sweep expired files", {{"error", thrown.what()}});
    }
    if (last) return;
    lock.lock();
    next_sweep_ = std::min(next_sweep_, next_expiry);
    changed_.wait_for(lock, min_sweep_interval, [this] { return stopping_; });
    while (!stopping_ && now() < next_sweep_) changed_.wait_until(lock, time_point{next_sweep_});
  }
}

expiry_index::time_point expiry_index::sweep() {
  std::unique_lock lock{table_mutex_};
  if (!table_) {
    if (std::error_code absent; !std::filesystem::exists(data_dir_ / index_file, absent)) {
      return time_point::max();
    }
    table_ = std::make_unique<table>(data_dir_);
  }
  const auto due = now();
  for (auto rows = table_->expired(due, {}); !rows.empty();
       rows = table_->expired(due, rows.back())) {
    lock.unlock();
    std::vector<std::int64_t> removed_ids;
    std::vector<std::int64_t> failed_ids;
    for (const auto& one : rows) {
      if (is_leased(one.id) || table_->has_other_live_owner(one)) continue;
      const auto removed = remove(one.file, true);
      (removed ? removed_ids : failed_ids).push_back(one.id);
      if (removed) continue;
      log::write(log::level::warn, "cannot remove an expired file",
                 {{"directory", one.file.directory.native()}, {"error", removed.error().summary}});
    }
    lock.lock();
    table_->finish_sweep(removed_ids, failed_ids, due + removal_retry_delay);
  }
  return table_->next_expiry(due);
}

}  // namespace eddy::artifacts
