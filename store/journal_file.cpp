#include "store/journal_file.hpp"

#include <array>

#include <SQLiteCpp/VariadicBind.h>

#include "core/base/time.hpp"
#include "store/database.hpp"

namespace eddy::store {
namespace {

constexpr std::array journal_migrations{
    R"(
CREATE TABLE queues (
  id INTEGER PRIMARY KEY, pipeline TEXT NOT NULL, component TEXT NOT NULL,
  before TEXT NOT NULL, after TEXT NOT NULL, route TEXT NOT NULL, claimed INTEGER NOT NULL DEFAULT 1,
  UNIQUE (pipeline, component, before, after, route));
CREATE TABLE entries (
  id INTEGER PRIMARY KEY AUTOINCREMENT, queue INTEGER NOT NULL, aside INTEGER NOT NULL,
  stored_at_ms INTEGER NOT NULL, size INTEGER NOT NULL, failure TEXT, content BLOB NOT NULL);
CREATE INDEX entries_in_order ON entries (queue, aside, id, size);
CREATE TABLE probe (filler BLOB);
)",
    "-- Version 2 changes only how entries are encoded.\nSELECT 1;"};

constexpr std::int64_t page_bytes = 4096;

journal_entry entry_from(SQLite::Statement& row) {
  journal_entry entry{row.getColumn(0).getInt64(), row.getColumn(1).getInt64(),
                      row.getColumn(2).getInt64(), row.getColumn(3).getInt64()};
  if (!row.isColumnNull(4)) entry.failure = row.getColumn(4).getString();
  if (row.getColumnCount() > 5) entry.content = row.getColumn(5).getString();
  return entry;
}

/// Binds a prepared statement, and resets it on destruction. An unfinished statement would keep the
/// write-ahead log from being truncated.
class statement_run {
 public:
  template <class... Arguments>
  explicit statement_run(SQLite::Statement& prepared, const Arguments&... arguments)
      : statement{prepared} {
    SQLite::bind(statement, arguments...);
  }
  statement_run(const statement_run&) = delete;
  statement_run& operator=(const statement_run&) = delete;
  ~statement_run() { statement.tryReset(); }

  bool step() { return statement.executeStep(); }

  SQLite::Statement& statement;
};

}  // namespace

struct journal_file::state {
  explicit state(const std::filesystem::path& file) : db{open_database(file, journal_migrations)} {
    // Overwriting each freed page would double the writes.
    db.exec("PRAGMA secure_delete = FAST; PRAGMA journal_size_limit = 8388608");
  }

  std::int64_t number(const char* query) { return db.execAndGet(query).getInt64(); }

  SQLite::Database db;
  SQLite::Statement insert{db,
                           "INSERT INTO entries (queue, aside, stored_at_ms, size, failure, "
                           "content) VALUES (?, ?, ?, ?, ?, ?)"};
  SQLite::Statement remove{db, "DELETE FROM entries WHERE id = ?"};
  SQLite::Statement due{db,
                        "SELECT id, queue, stored_at_ms, size, failure, content FROM entries "
                        "WHERE queue = ? AND aside = 0 AND id > ? ORDER BY id"};
  std::int64_t data_version = number("PRAGMA data_version");
  bool reclaiming = false;
  std::int64_t last_free_pages = 0;
};

journal_file::journal_file(const std::filesystem::path& file)
    : state_{std::make_unique<state>(file)} {}

journal_file::~journal_file() = default;

std::int64_t journal_file::footprint(std::size_t content_size) {
  constexpr std::int64_t row_bytes = 32;
  constexpr std::int64_t index_bytes = 16;
  const auto row = static_cast<std::int64_t>(content_size) + row_bytes;
  const auto pages = (row + page_bytes - 1) / page_bytes;
  return index_bytes + (pages > 1 ? pages * page_bytes : page_bytes / (page_bytes / row));
}

void journal_file::transact(const std::function<void()>& changes) {
  SQLite::Transaction all{state_->db, SQLite::TransactionBehavior::IMMEDIATE};
  changes();
  all.commit();
}

std::vector<journal_queue> journal_file::queues() {
  SQLite::Statement rows{state_->db,
                         "SELECT q.id, pipeline, component, before, after, route, claimed, "
                         "total(NOT aside), total(aside), total(size) FROM queues q "
                         "LEFT JOIN entries ON queue = q.id GROUP BY q.id"};
  const auto text = [&](int column) { return rows.getColumn(column).getString(); };
  const auto number = [&](int column) { return rows.getColumn(column).getInt64(); };
  std::vector<journal_queue> all;
  while (rows.executeStep()) {
    all.push_back({number(0), queue_identity{text(1), text(2), text(3), text(4), text(5)},
                   number(6) != 0, number(7), number(8), number(9)});
  }
  return all;
}

std::int64_t journal_file::queue_for(const queue_identity& identity) {
  const auto& [pipeline, component, before, after, route, named] = identity;
  SQLite::Statement add{state_->db,
                        "INSERT OR IGNORE INTO queues (pipeline, component, before, after, route) "
                        "VALUES (?, ?, ?, ?, ?)"};
  statement_run{add, pipeline, component, before, after, route}.step();
  SQLite::Statement look{state_->db,
                         "SELECT id FROM queues "
                         "WHERE (pipeline, component, before, after, route) = (?, ?, ?, ?, ?)"};
  statement_run found{look, pipeline, component, before, after, route};
  found.step();
  return look.getColumn(0).getInt64();
}

void journal_file::mark_claimed(std::int64_t queue, bool claimed) {
  SQLite::Statement mark{state_->db, "UPDATE queues SET claimed = ? WHERE id = ?"};
  statement_run{mark, claimed ? 1 : 0, queue}.step();
}

void journal_file::remove_queue(std::int64_t queue) {
  transact([&] {
    SQLite::Statement entries{state_->db, "DELETE FROM entries WHERE queue = ?"};
    statement_run{entries, queue}.step();
    SQLite::Statement row{state_->db, "DELETE FROM queues WHERE id = ?"};
    statement_run{row, queue}.step();
  });
}

std::int64_t journal_file::insert(std::int64_t queue, std::string_view content,
                                  const std::optional<std::string>& failure) {
  statement_run run{state_->insert, queue, failure ? 1 : 0, unix_milliseconds(),
                    footprint(content.size())};
  failure ? run.statement.bind(5, *failure) : run.statement.bind(5);
  run.statement.bindNoCopy(6, content.data(), static_cast<int>(content.size()));
  run.step();
  return state_->db.getLastInsertRowid();
}

void journal_file::remove(std::int64_t id) { statement_run{state_->remove, id}.step(); }

void journal_file::set_aside(std::int64_t id, const std::string& failure) {
  SQLite::Statement move{state_->db, "UPDATE entries SET aside = 1, failure = ? WHERE id = ?"};
  statement_run{move, failure, id}.step();
}

std::int64_t journal_file::requeue(std::int64_t id, std::int64_t queue) {
  SQLite::Statement copy{state_->db,
                         "INSERT INTO entries (queue, aside, stored_at_ms, size, content) "
                         "SELECT ?, 0, stored_at_ms, size, content FROM entries WHERE id = ?"};
  statement_run{copy, queue, id}.step();
  remove(id);
  return state_->db.getLastInsertRowid();
}

std::vector<journal_entry> journal_file::due_after(std::int64_t queue, std::int64_t id,
                                                   std::size_t count, std::size_t bytes) {
  std::vector<journal_entry> found;
  std::size_t taken = 0;
  for (statement_run rows{state_->due, queue, id};
       found.size() < count && taken < bytes && rows.step();) {
    taken += found.emplace_back(entry_from(rows.statement)).content.size();
  }
  return found;
}

std::optional<std::int64_t> journal_file::oldest_due_ms(std::int64_t queue) {
  SQLite::Statement first{
      state_->db,
      "SELECT stored_at_ms FROM entries WHERE queue = ? AND aside = 0 ORDER BY id LIMIT 1"};
  statement_run row{first, queue};
  return row.step() ? std::optional{first.getColumn(0).getInt64()} : std::nullopt;
}

std::optional<journal_entry> journal_file::find(std::int64_t id) {
  SQLite::Statement one{
      state_->db,
      "SELECT id, queue, stored_at_ms, size, failure, content FROM entries WHERE id = ?"};
  statement_run row{one, id};
  return row.step() ? std::optional{entry_from(one)} : std::nullopt;
}

void journal_file::for_each_stuck(const std::function<void(const journal_entry&)>& visit) {
  SQLite::Statement rows{state_->db,
                         "SELECT e.id, queue, stored_at_ms, size, failure FROM queues q "
                         "CROSS JOIN entries e ON queue = q.id AND aside >= claimed"};
  while (rows.executeStep()) visit(entry_from(rows));
}

bool journal_file::changed_externally() {
  const auto now = state_->number("PRAGMA data_version");
  return std::exchange(state_->data_version, now) != now;
}

bool journal_file::reclaim(bool urgent) {
  constexpr std::int64_t few_pages = 64;
  const auto free_pages = state_->number("PRAGMA freelist_count");
  // While a backlog drains, reclaiming would slow it down by moving pages that will soon be free.
  const bool draining = free_pages > std::exchange(state_->last_free_pages, free_pages) + few_pages;
  if (draining && !urgent) return false;
  // Reclaiming moves the pages in use, so wait until three quarters of the file is free.
  const bool worthwhile = free_pages > few_pages &&
                          (urgent || free_pages > state_->number("PRAGMA page_count") / 4 * 3);
  if (!worthwhile && !state_->reclaiming) return false;
  constexpr std::int64_t pages_at_once = 1024;
  state_->reclaiming = free_pages > pages_at_once;
  state_->db.exec("PRAGMA incremental_vacuum(" + std::to_string(pages_at_once) + ")");
  state_->last_free_pages = std::max<std::int64_t>(0, free_pages - pages_at_once);
  if (state_->reclaiming) return true;
  // A reader in another process must not hold up the next commit.
  state_->db.setBusyTimeout(0);
  state_->db.tryExec("PRAGMA wal_checkpoint(TRUNCATE)");
  state_->db.setBusyTimeout(busy_timeout_ms);
  return false;
}

void journal_file::erase_removed() { erase_deleted(state_->db); }

void journal_file::probe(std::int64_t bytes) {
  state_->db.exec("PRAGMA wal_checkpoint; INSERT INTO probe VALUES (zeroblob(" +
                  std::to_string(bytes) + ")); DELETE FROM probe; PRAGMA wal_checkpoint");
}

}  // namespace eddy::store
