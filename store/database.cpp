#include "store/database.hpp"

#include <chrono>
#include <thread>

#include <fmt/core.h>
#include <sqlite3.h>

#include "store/damage.hpp"
#include "store/data_dir.hpp"

namespace eddy::store {
namespace {

void migrate(SQLite::Database& db, std::span<const char* const> migrations) {
  const auto version = [&] { return db.execAndGet("PRAGMA user_version").getUInt(); };
  if (version() == migrations.size()) return;
  SQLite::Transaction change{db, SQLite::TransactionBehavior::IMMEDIATE};
  const auto found = version();
  if (found > migrations.size()) {
    throw std::runtime_error{fmt::format("its format is version {}, and this eddy reads up to {}",
                                         found, migrations.size())};
  }
  if (found == 0 && db.execAndGet("SELECT count(*) FROM sqlite_schema").getInt() != 0) {
    throw std::runtime_error{"it is another program's database"};
  }
  for (const auto* step : migrations.subspan(found)) db.exec(step);
  db.exec(fmt::format("PRAGMA user_version = {}", migrations.size()));
  change.commit();
}

/// Checkpoints and truncates the write-ahead log. Returns false if other connections kept the log
/// in use until the timeout.
bool truncate_wal(SQLite::Database& db) {
  using std::chrono::steady_clock;
  const auto deadline = steady_clock::now() + std::chrono::milliseconds{busy_timeout_ms};
  // SQLite waits for readers and writers, but not for another checkpoint.
  while (db.execAndGet("PRAGMA wal_checkpoint(TRUNCATE)").getInt() != 0) {
    if (steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }
  return true;
}

}  // namespace

bool is_damage(const std::exception& thrown) {
  const auto* own = dynamic_cast<const SQLite::Exception*>(&thrown);
  if (own == nullptr) return dynamic_cast<const damage*>(&thrown) != nullptr;
  return own->getErrorCode() == SQLITE_CORRUPT || own->getErrorCode() == SQLITE_NOTADB;
}

SQLite::Database open_database(const std::filesystem::path& file,
                               std::span<const char* const> migrations,
                               void (*prepare)(SQLite::Database&)) {
  create_private(file);
  try {
    SQLite::Database db{file.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_NOMUTEX,
                        busy_timeout_ms};
    // `auto_vacuum` can be set only before the first table is created.
    if (db.execAndGet("PRAGMA page_count").getInt64() == 0) {
      db.exec("PRAGMA auto_vacuum = INCREMENTAL");
    }
    if (prepare != nullptr) prepare(db);
    migrate(db, migrations);
    db.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
    return db;
  } catch (const std::runtime_error& cause) {
    const auto text = fmt::format("cannot use {}: {}", file.string(), cause.what());
    if (is_damage(cause)) throw damage{text};
    throw std::runtime_error{text};
  }
}

void erase_deleted(SQLite::Database& db) {
  try {
    // `secure_delete` would miss the copies that a row leaves when it moves to another page.
    db.exec("VACUUM");
  } catch (const SQLite::Exception&) {
    // The unfinished copy is in the log, and could otherwise keep the disk full.
    truncate_wal(db);
    throw;
  }
  if (!truncate_wal(db)) throw std::runtime_error{"another process is reading the database"};
}

}  // namespace eddy::store
