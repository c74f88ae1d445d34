#include "plugins/lib/cache/item_database.hpp"

#include <array>
#include <chrono>
#include <utility>

#include <fmt/core.h>

namespace eddy::caching {
namespace {

constexpr std::array cache_migrations{R"(
  CREATE TABLE cache_items (
    pipeline TEXT NOT NULL,
    label TEXT NOT NULL,
    key BLOB NOT NULL,
    expires_at INTEGER,
    content BLOB NOT NULL,
    PRIMARY KEY (pipeline, label, key));
  CREATE INDEX cache_items_by_expiry ON cache_items (expires_at) WHERE expires_at IS NOT NULL)"};

/// The database whose work this thread is running.
thread_local const item_database* running_work_of = nullptr;

std::int64_t in_milliseconds(duration span) {
  return std::chrono::ceil<std::chrono::milliseconds>(span).count();
}

void bind_bytes(SQLite::Statement& statement, int index, std::string_view bytes) {
  // A null pointer would be bound as NULL.
  const void* data = bytes.empty() ? "" : bytes.data();
  statement.bindNoCopy(index, data, static_cast<int>(bytes.size()));
}

}  // namespace

item_database::item_database(const std::filesystem::path& file, std::string pipeline,
                             std::string label)
    : pipeline_{std::move(pipeline)},
      label_{std::move(label)},
      db_{store::open_database(file, cache_migrations)},
      select_{db_,
              "SELECT content FROM cache_items WHERE pipeline = ?1 AND label = ?2 AND key = ?3 "
              "AND (expires_at IS NULL OR expires_at > ?4)"},
      upsert_{db_,
              "INSERT INTO cache_items VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE "
              "SET expires_at = ?4, content = ?5 WHERE ?6 OR expires_at <= ?7"},
      delete_{db_, "DELETE FROM cache_items WHERE pipeline = ?1 AND label = ?2 AND key = ?3"},
      sweep_{db_,
             "DELETE FROM cache_items WHERE rowid IN "
             "(SELECT rowid FROM cache_items WHERE expires_at <= ?1 LIMIT ?2)"} {}

result<void> item_database::run(const basic_cache::operations& work) {
  if (is_running_work()) return work();
  result<void> status;
  {
    const std::lock_guard lock{queue_mutex_};
    queue_.push_back({&work, &status, [] {}});
  }
  // If another thread has taken the job, that thread finishes it before releasing the mutex.
  run_queued();
  return status;
}

future<result<void>> item_database::run_async(scheduler& loop,
                                              const basic_cache::operations& work) {
  result<void> status;
  const promise<void> done;
  {
    const std::lock_guard lock{queue_mutex_};
    queue_.push_back({&work, &status, [&] { loop.post([&done] { done.set(); }); }});
    if (!std::exchange(runner_posted_, true)) {
      loop.blocking_pool().post([self = shared_from_this()] { self->run_queued(); });
    }
  }
  co_await done.get_future();
  co_return status;
}

bool item_database::is_running_work() const { return running_work_of == this; }

void item_database::run_queued() {
  const std::lock_guard transaction_lock{transaction_mutex_};
  std::vector<job> jobs;
  {
    const std::lock_guard lock{queue_mutex_};
    jobs.swap(queue_);
    runner_posted_ = false;
  }
  running_work_of = this;
  try {
    commit(jobs);
  } catch (const std::exception& thrown) {
    const auto cause = fmt::format("the cache `{}` failed: {}", label_, thrown.what());
    for (const auto& one : jobs) *one.status = fail(fault::unavailable, cause);
    for (auto* statement : {&select_, &upsert_, &delete_, &sweep_}) statement->tryReset();
  }
  transaction_.reset();
  running_work_of = nullptr;
  for (const auto& one : jobs) one.on_done();
}

void item_database::commit(std::vector<job>& jobs) {
  for (const auto& one : jobs) *one.status = (*one.work)();
  if (!transaction_) return;
  // Sweep up to twice as many expired items as were written. That keeps up with any load, and
  // bounds the time of one commit.
  constexpr std::int64_t min_swept = 64;
  sweep_.reset();
  sweep_.bind(1, unix_milliseconds());
  sweep_.bind(2, min_swept + (2 * writes_));
  if (sweep_.exec() != 0) db_.exec("PRAGMA incremental_vacuum(256)");
  transaction_->commit();
}

void item_database::begin_write() {
  if (!transaction_) {
    transaction_.emplace(db_, SQLite::TransactionBehavior::IMMEDIATE);
    writes_ = 0;
  }
  ++writes_;
}

SQLite::Statement& item_database::bind_key(SQLite::Statement& statement,
                                           std::string_view key) const {
  statement.reset();
  statement.bindNoCopy(1, pipeline_);
  statement.bindNoCopy(2, label_);
  bind_bytes(statement, 3, key);
  return statement;
}

std::optional<std::string> item_database::load(std::string_view key) {
  bind_key(select_, key).bind(4, unix_milliseconds());
  std::optional<std::string> content;
  if (select_.executeStep()) content = select_.getColumn(0).getString();
  // An unfinished read would keep the write-ahead log from being truncated.
  select_.reset();
  return content;
}

bool item_database::store(std::string_view key, std::string_view content,
                          std::optional<duration> ttl, bool replace) {
  begin_write();
  const auto now = unix_milliseconds();
  bind_key(upsert_, key).bind(4);
  if (ttl) upsert_.bind(4, now + in_milliseconds(*ttl));
  bind_bytes(upsert_, 5, content);
  upsert_.bind(6, replace ? 1 : 0);
  upsert_.bind(7, now);
  return upsert_.exec() != 0;
}

void item_database::erase(std::string_view key) {
  begin_write();
  bind_key(delete_, key).exec();
}

void item_database::erase_all() {
  begin_write();
  SQLite::Statement all{db_, "DELETE FROM cache_items WHERE pipeline = ?1 AND label = ?2"};
  all.bindNoCopy(1, pipeline_);
  all.bindNoCopy(2, label_);
  all.exec();
}

}  // namespace eddy::caching
