#include "store/journal_file.hpp"

#include <algorithm>

#include <SQLiteCpp/VariadicBind.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "core/base/time.hpp"
#include "store/damage.hpp"
#include "store/data_dir.hpp"
#include "store/database.hpp"
#include "store/journal_layout.hpp"
#include "store/journal_locks.hpp"
#include "store/raw_database.hpp"

namespace eddy::store {
namespace {

using layout::key_of;
using layout::max_id;

/// Returns a query whose rows `entry_from` reads.
std::string select_entries(bool with_content, std::string_view condition) {
  return fmt::format(
      "SELECT e.key, stored_at_ms, length(content), state, attempts, next_try_ms, error, progress, "
      "f.checksum {} FROM entries e LEFT JOIN failures f ON f.key = iif(e.key < 0, -e.key, e.key) "
      "WHERE {}",
      with_content ? ", e.checksum, content" : "", condition);
}

journal_entry entry_from(SQLite::Statement& row) {
  const auto number = [&](int column) { return row.getColumn(column).getInt64(); };
  const auto key = number(0);
  journal_entry entry{layout::id_of(key), layout::queue_of(key), number(1),
                      journal_file::footprint(static_cast<std::size_t>(number(2)))};
  if (key < 0) entry.state = entry_state::set_aside;
  if (!row.isColumnNull(3)) {
    if (key < 0 && number(3) == static_cast<int>(entry_state::deferred)) {
      entry.state = entry_state::deferred;
    }
    entry.attempts = number(4);
    entry.next_try_ms = number(5);
    if (!row.isColumnNull(6)) entry.failure = row.getColumn(6).getString();
    entry.progress = row.getColumn(7).getString();
    // Without its progress an entry is sent again in full, which loses nothing.
    if (layout::checksum(key, 0, entry.progress) != number(8)) entry.progress.clear();
  }
  if (row.getColumnCount() > 9) {
    entry.content = row.getColumn(10).getString();
    entry.damaged = layout::checksum(key, entry.stored_at_ms, entry.content) != number(9);
  }
  return entry;
}

queue_totals totals_from(SQLite::Statement& row) {
  const auto number = [&](int column) { return row.getColumn(column).getInt64(); };
  if (row.isColumnNull(0) || std::min({number(0), number(1), number(2)}) < 0) {
    throw damage{"a queue's totals do not match its entries"};
  }
  return {number(0), number(1), number(2), number(3)};
}

std::int64_t stored_key(const journal_entry& entry) {
  const auto key = key_of(entry.queue, entry.id);
  return entry.state == entry_state::waiting ? key : -key;
}

/// Returns zero if there is no such file.
ino_t inode_at(const std::string& path) {
  struct stat found{};
  return ::stat(path.c_str(), &found) == 0 ? found.st_ino : 0;
}

/// SQLite would discard all that follows a damaged frame without a word.
void verify_log(const std::filesystem::path& file) {
  const raw::write_ahead_log log{file};
  const bool has_file = raw::input_file{file}.size() != 0;
  if (has_file ? !log.damaged : log.pages.empty()) return;
  throw damage{fmt::format("cannot use {}: {}", file.string(),
                           has_file ? "its write-ahead log is damaged" : "only its log is left")};
}

/// Joins the journal's users. The first of them checks the files.
usage_lock start_using(const std::filesystem::path& file) {
  usage_lock lock{file};
  const bool first = lock.try_exclusive();
  if (first) finish_replacement(file);
  if (first && !has_other_user(file)) {
    verify_log(file);
  } else if (first && raw::database{file}.user_version() == 1) {
    throw std::runtime_error{"cannot upgrade " + file.string() +
                             " while another program, such as an earlier eddy, has it open"};
  }
  lock.share();
  return lock;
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
  explicit state(const std::filesystem::path& file)
      : path{file.string()}, lock{start_using(file)}, db{layout::open(file)} {
    // Overwriting each freed page would double the writes.
    db.exec("PRAGMA secure_delete = FAST; PRAGMA journal_size_limit = 8388608");
  }

  std::int64_t number(const char* query) { return db.execAndGet(query).getInt64(); }

  std::int64_t read_data_version() {
    statement_run row{get_data_version};
    row.step();
    return get_data_version.getColumn(0).getInt64();
  }

  /// Adds an entry to the totals of its queue, or takes it out if `sign` is -1.
  void count(const journal_entry& entry, std::int64_t sign) {
    auto& change = changes[entry.queue];
    (entry.state == entry_state::set_aside ? change.set_aside : change.due) += sign;
    if (entry.state == entry_state::deferred) change.deferred += sign;
    change.bytes += sign * entry.size;
  }

  void write_failure(const journal_entry& entry) {
    const auto key = key_of(entry.queue, entry.id);
    statement_run run{put_failure,
                      key,
                      entry.queue,
                      static_cast<int>(entry.state),
                      entry.attempts,
                      entry.next_try_ms,
                      layout::checksum(key, 0, entry.progress)};
    entry.failure ? put_failure.bind(7, *entry.failure) : put_failure.bind(7);
    put_failure.bind(8, entry.progress.data(), static_cast<int>(entry.progress.size()));
    run.step();
  }

  void write_entry(const journal_entry& entry, std::int64_t checksum, std::string_view content) {
    statement_run run{insert, stored_key(entry), entry.stored_at_ms, checksum};
    insert.bindNoCopy(4, content.data(), static_cast<int>(content.size()));
    run.step();
    if (db.getChanges() == 0) throw damage{"an entry's ID is already in use"};
    count(entry, 1);
    if (entry.failure || !entry.progress.empty()) write_failure(entry);
  }

  std::string path;
  /// Declared before `db`, so that the lock is released after the file is closed.
  usage_lock lock;
  SQLite::Database db;
  SQLite::Statement insert{db, "INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?)"};
  SQLite::Statement remove{db, "DELETE FROM entries WHERE key = ?"};
  SQLite::Statement put_failure{db, "REPLACE INTO failures VALUES (?, ?, ?, ?, ?, ?, ?, ?)"};
  SQLite::Statement remove_failure{db, "DELETE FROM failures WHERE key = ?"};
  SQLite::Statement waiting{db, select_entries(true, "e.key > ? AND e.key <= ? ORDER BY e.key")};
  SQLite::Statement whole{db, select_entries(true, "e.key = ?")};
  SQLite::Statement summary{db, select_entries(false, "e.key = ?")};
  SQLite::Statement deferred{db,
                             "SELECT key, next_try_ms FROM failures "
                             "WHERE queue = ? AND state = 1 ORDER BY next_try_ms"};
  SQLite::Statement first_waiting{
      db, "SELECT stored_at_ms FROM entries WHERE key BETWEEN ? AND ? ORDER BY key LIMIT 1"};
  SQLite::Statement add_totals{
      db,
      "UPDATE totals SET due = due + ?2, deferred = deferred + ?3, set_aside = set_aside + ?4, "
      "bytes = iif(due + ?2 + set_aside + ?4 = 0, 0, bytes + ?5), last_id = ?6 WHERE queue = ?1"};
  SQLite::Statement get_totals{
      db, "SELECT due, deferred, set_aside, bytes FROM totals WHERE queue = ?"};
  SQLite::Statement get_data_version{db, "PRAGMA data_version"};
  std::int64_t data_version = read_data_version();
  ino_t inode = inode_at(path);
  std::string log_path = path + "-wal";
  ino_t log_inode = inode_at(log_path);

  /// What the open transaction adds to each queue's totals.
  std::map<std::int64_t, queue_totals> changes;
  std::int64_t last_id = 0;
  /// The `data_version` at which `last_id` was read.
  std::int64_t last_id_version = -1;
  bool reclaiming = false;
  std::int64_t last_free_pages = 0;
};

journal_file::journal_file(const std::filesystem::path& file) {
  try {
    state_ = std::make_unique<state>(file);
  } catch (const SQLite::Exception& cause) {
    // The version is right, so a statement can fail to compile only if the schema has changed.
    constexpr int sql_error = 1;
    if (cause.getErrorCode() != sql_error) throw;
    throw damage{fmt::format("cannot use {}: {}", file.string(), cause.what())};
  }
}

journal_file::~journal_file() = default;

std::int64_t journal_file::footprint(std::size_t content_size) {
  constexpr std::int64_t page_bytes = raw::page_bytes;
  constexpr std::int64_t row_bytes = 32;
  const auto row = static_cast<std::int64_t>(content_size) + row_bytes;
  const auto pages = (row + page_bytes - 1) / page_bytes;
  return pages > 1 ? pages * page_bytes : page_bytes / (page_bytes / row);
}

std::map<std::int64_t, queue_totals> journal_file::transact(const std::function<void()>& changes) {
  auto& own = *state_;
  SQLite::Transaction all{own.db, SQLite::TransactionBehavior::IMMEDIATE};
  if (const auto now = own.read_data_version(); own.last_id_version != now) {
    own.last_id = std::max(own.last_id, own.number("SELECT max(last_id) FROM totals"));
    own.last_id_version = now;
  }
  own.changes.clear();
  changes();
  auto totals = std::exchange(own.changes, {});
  for (auto& [queue, one] : totals) {
    statement_run{own.add_totals, queue,     one.due,    one.deferred,
                  one.set_aside,  one.bytes, own.last_id}
        .step();
    statement_run row{own.get_totals, queue};
    if (!row.step()) throw damage{"a queue's totals are missing"};
    one = totals_from(own.get_totals);
  }
  all.commit();
  return totals;
}

std::vector<journal_queue> journal_file::queues() {
  SQLite::Statement rows{state_->db,
                         "SELECT due, deferred, set_aside, bytes, id, pipeline, component, before, "
                         "after, route, claimed FROM queues LEFT JOIN totals ON queue = id"};
  const auto text = [&](int column) { return rows.getColumn(column).getString(); };
  std::vector<journal_queue> all;
  while (rows.executeStep()) {
    all.push_back({totals_from(rows), rows.getColumn(4).getInt64(),
                   queue_identity{text(5), text(6), text(7), text(8), text(9)},
                   rows.getColumn(10).getInt64() != 0});
  }
  return all;
}

std::int64_t journal_file::queue_for(const queue_identity& identity) {
  const auto& [pipeline, component, before, after, route, named] = identity;
  SQLite::Transaction all{state_->db, SQLite::TransactionBehavior::IMMEDIATE};
  SQLite::Statement look{state_->db,
                         "SELECT id FROM queues "
                         "WHERE (pipeline, component, before, after, route) = (?, ?, ?, ?, ?)"};
  if (statement_run found{look, pipeline, component, before, after, route}; found.step()) {
    return look.getColumn(0).getInt64();
  }
  SQLite::Statement add{state_->db, "INSERT INTO queues VALUES (NULL, ?, ?, ?, ?, ?, 1)"};
  statement_run{add, pipeline, component, before, after, route}.step();
  const auto id = state_->db.getLastInsertRowid();
  state_->db.exec(fmt::format("INSERT OR IGNORE INTO totals VALUES ({}, 0, 0, 0, 0, 0)", id));
  all.commit();
  return id;
}

void journal_file::mark_claimed(std::int64_t queue, bool claimed) {
  SQLite::Statement mark{state_->db, "UPDATE queues SET claimed = ? WHERE id = ?"};
  statement_run{mark, claimed ? 1 : 0, queue}.step();
}

void journal_file::remove_queue(std::int64_t queue) {
  transact([&] {
    state_->db.exec(fmt::format(
        "DELETE FROM entries WHERE key BETWEEN {1} AND {2} OR key BETWEEN -{2} AND -{1};"
        "DELETE FROM failures WHERE key BETWEEN {1} AND {2};"
        "DELETE FROM totals WHERE queue = {0}; DELETE FROM queues WHERE id = {0}",
        queue, key_of(queue, 0), key_of(queue, max_id)));
  });
}

std::int64_t journal_file::insert(std::int64_t queue, std::string_view content,
                                  const std::optional<std::string>& failure,
                                  std::string_view progress) {
  journal_entry entry{++state_->last_id, queue, unix_milliseconds(), footprint(content.size()),
                      failure};
  if (failure) {
    entry.state = entry_state::set_aside;
    entry.attempts = 1;
  }
  entry.progress = progress;
  const auto checksum = layout::checksum(key_of(queue, entry.id), entry.stored_at_ms, content);
  state_->write_entry(entry, checksum, content);
  return entry.id;
}

void journal_file::remove(std::int64_t queue, std::int64_t id, std::int64_t size) {
  statement_run{state_->remove, key_of(queue, id)}.step();
  if (state_->db.getChanges() != 0) {
    state_->count({.queue = queue, .size = size}, -1);
  } else if (const auto held = find(queue, id, false)) {
    statement_run{state_->remove, stored_key(*held)}.step();
    state_->count(*held, -1);
  }
  statement_run{state_->remove_failure, key_of(queue, id)}.step();
}

bool journal_file::amend(std::int64_t queue, std::int64_t id,
                         const std::function<void(journal_entry&)>& change) {
  auto entry = find(queue, id, false);
  if (!entry) return false;
  const auto old_key = stored_key(*entry);
  state_->count(*entry, -1);
  change(*entry);
  state_->count(*entry, 1);
  if (stored_key(*entry) != old_key) {
    SQLite::Statement move{state_->db, "UPDATE entries SET key = -key WHERE key = ?"};
    statement_run{move, old_key}.step();
  }
  state_->write_failure(*entry);
  return true;
}

void journal_file::replace_content(std::int64_t queue, std::int64_t id, std::string_view content) {
  auto entry = find(queue, id, false);
  if (!entry) return;
  remove(queue, id, entry->size);
  entry->size = footprint(content.size());
  state_->write_entry(*entry, layout::checksum(key_of(queue, id), entry->stored_at_ms, content),
                      content);
}

void journal_file::requeue(std::int64_t queue, std::int64_t id, std::int64_t to) {
  const auto old = find(queue, id, true);
  if (!old) return;
  remove(queue, id, old->size);
  journal_entry entry{++state_->last_id, to, old->stored_at_ms, old->size};
  // The progress names the outputs of the queue's own component.
  if (to == queue) entry.progress = old->progress;
  const auto checksum = layout::checksum(key_of(to, entry.id), entry.stored_at_ms, old->content);
  state_->write_entry(entry, old->damaged ? ~checksum : checksum, old->content);
}

void journal_file::retry_deferred(std::int64_t queue) {
  SQLite::Statement hasten{state_->db,
                           "UPDATE failures SET next_try_ms = ?2 "
                           "WHERE queue = ?1 AND state = 1 AND next_try_ms > ?2"};
  statement_run{hasten, queue, unix_milliseconds()}.step();
  state_->changes.try_emplace(queue);
}

std::vector<journal_entry> journal_file::waiting_after(std::int64_t queue, std::int64_t id,
                                                       std::size_t count, std::size_t bytes) {
  std::vector<journal_entry> found;
  std::size_t taken = 0;
  for (statement_run rows{state_->waiting, key_of(queue, id), key_of(queue, max_id)};
       found.size() < count && taken < bytes && rows.step();) {
    taken += found.emplace_back(entry_from(rows.statement)).content.size();
  }
  return found;
}

void journal_file::for_each_deferred(std::int64_t queue,
                                     const std::function<bool(std::int64_t, std::int64_t)>& visit) {
  for (statement_run rows{state_->deferred, queue}; rows.step();) {
    const auto id = layout::id_of(rows.statement.getColumn(0).getInt64());
    if (!visit(id, rows.statement.getColumn(1).getInt64())) return;
  }
}

std::optional<std::int64_t> journal_file::oldest_due_ms(std::int64_t queue) {
  std::optional<std::int64_t> oldest;
  if (statement_run row{state_->first_waiting, key_of(queue, 0), key_of(queue, max_id)};
      row.step()) {
    oldest = row.statement.getColumn(0).getInt64();
  }
  for_each_deferred(queue, [&](std::int64_t id, std::int64_t /*next_try_ms*/) {
    if (const auto next = find(queue, id, false)) {
      oldest = std::min(oldest.value_or(INT64_MAX), next->stored_at_ms);
    }
    return false;
  });
  return oldest;
}

std::optional<journal_entry> journal_file::find(std::int64_t queue, std::int64_t id,
                                                bool with_content) {
  if (id <= 0 || id > max_id) return std::nullopt;
  for (const auto key : {key_of(queue, id), -key_of(queue, id)}) {
    statement_run row{with_content ? state_->whole : state_->summary, key};
    if (row.step()) return entry_from(row.statement);
  }
  return std::nullopt;
}

void journal_file::for_each(std::int64_t queue, bool only_failed, const visitor& visit) {
  const auto* waiting = only_failed ? "f.key BETWEEN ?1 AND ?2 AND e.key = f.key AND error NOTNULL"
                                    : "e.key BETWEEN ?1 AND ?2";
  for (const auto* condition : {"e.key BETWEEN -?2 AND -?1 ORDER BY e.key DESC", waiting}) {
    SQLite::Statement query{state_->db, select_entries(false, condition)};
    for (statement_run rows{query, key_of(queue, 0), key_of(queue, max_id)}; rows.step();) {
      visit(entry_from(query));
    }
  }
}

void journal_file::verify_count(std::int64_t queue) {
  SQLite::Statement missing{state_->db,
                            "SELECT due - deferred - (SELECT count(*) FROM entries "
                            "WHERE key BETWEEN ?2 AND ?3) FROM totals WHERE queue = ?1"};
  statement_run row{missing, queue, key_of(queue, 0), key_of(queue, max_id)};
  if (row.step() && missing.getColumn(0).getInt64() != 0) {
    throw damage{"a queue's totals do not match its entries"};
  }
}

std::vector<std::string> journal_file::check() {
  const SQLite::Transaction snapshot{state_->db};
  std::vector<std::string> problems;
  for (SQLite::Statement rows{state_->db, "PRAGMA integrity_check(10)"}; rows.executeStep();) {
    if (auto text = rows.getColumn(0).getString(); text != "ok")
      problems.push_back(std::move(text));
  }
  if (!problems.empty()) return problems;
  std::map<std::int64_t, std::int64_t> found;
  for (SQLite::Statement rows{state_->db, select_entries(true, "true")}; rows.executeStep();) {
    const auto entry = entry_from(rows);
    ++found[entry.queue];
    if (entry.damaged && entry.failure != damaged_entry_error) {
      problems.push_back(fmt::format("entry {} fails its checksum", entry.id));
    }
  }
  for (const auto& queue : queues()) {
    if (found[queue.id] == queue.due + queue.set_aside) continue;
    problems.push_back(fmt::format("{} of {} should have {} entries, but has {}",
                                   queue.identity.component, queue.identity.pipeline,
                                   queue.due + queue.set_aside, found[queue.id]));
  }
  return problems;
}

bool journal_file::is_unlinked() const {
  return inode_at(state_->path) != state_->inode || inode_at(state_->log_path) != state_->log_inode;
}

void journal_file::write_replacement() {
  if (const auto now = inode_at(state_->path); now != 0 && now != state_->inode) {
    throw std::runtime_error{"another file has replaced it; restart eddy to use that file"};
  }
  const auto copy = start_replacement(state_->path);
  create_private(copy);
  SQLite::Statement write{state_->db, "VACUUM INTO ?"};
  statement_run{write, copy.string()}.step();
  commit_replacement(state_->path);
}

bool journal_file::changed_externally() {
  const auto now = state_->read_data_version();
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
