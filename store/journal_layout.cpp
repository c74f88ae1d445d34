#include "store/journal_layout.hpp"

#include <array>

#include <sqlite3.h>
#include <xxhash.h>

#include "store/database.hpp"
#include "store/journal_file.hpp"

namespace eddy::store::layout {
namespace {

constexpr std::array<const char*, version> migrations{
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
    R"(
ALTER TABLE entries RENAME TO old;
CREATE TABLE totals (
  queue INTEGER PRIMARY KEY, due INTEGER NOT NULL, deferred INTEGER NOT NULL,
  set_aside INTEGER NOT NULL, bytes INTEGER NOT NULL, last_id INTEGER NOT NULL);
CREATE TABLE entries (
  key INTEGER PRIMARY KEY, stored_at_ms INTEGER NOT NULL, checksum INTEGER NOT NULL,
  content BLOB NOT NULL);
CREATE TABLE failures (
  key INTEGER PRIMARY KEY, queue INTEGER NOT NULL, state INTEGER NOT NULL,
  attempts INTEGER NOT NULL, next_try_ms INTEGER NOT NULL, checksum INTEGER NOT NULL,
  error TEXT, progress BLOB);
CREATE INDEX deferred_in_order ON failures (queue, next_try_ms) WHERE state = 1;

INSERT INTO totals
  SELECT q.id, total(NOT aside), 0, total(aside), total(footprint(length(content))),
         coalesce((SELECT max(seq) FROM sqlite_sequence), 0)
  FROM queues q LEFT JOIN old ON queue = q.id GROUP BY q.id;
INSERT INTO entries
  SELECT iif(aside, -1, 1) * (queue << 44 | id), stored_at_ms,
         checksum(queue << 44 | id, stored_at_ms, content), content FROM old;
INSERT INTO failures SELECT queue << 44 | id, queue, 2, 1, 0, 0, failure, NULL FROM old WHERE aside;
DROP TABLE old;
)"};

void sql_checksum(sqlite3_context* call, int /*count*/, sqlite3_value** given) {
  const auto* start = static_cast<const char*>(sqlite3_value_blob(given[2]));
  const std::string_view bytes{start, static_cast<std::size_t>(sqlite3_value_bytes(given[2]))};
  sqlite3_result_int64(
      call, checksum(sqlite3_value_int64(given[0]), sqlite3_value_int64(given[1]), bytes));
}

void sql_footprint(sqlite3_context* call, int /*count*/, sqlite3_value** given) {
  const auto size = static_cast<std::size_t>(sqlite3_value_int64(given[0]));
  sqlite3_result_int64(call, journal_file::footprint(size));
}

void prepare(SQLite::Database& db) {
  db.createFunction("checksum", 3, true, nullptr, sql_checksum);
  db.createFunction("footprint", 1, true, nullptr, sql_footprint);
  // Some development builds gave the number 2 to the tables of version 1.
  if (db.execAndGet("PRAGMA user_version").getUInt() == 2 &&
      db.execAndGet("SELECT count(*) FROM sqlite_schema WHERE name = 'entries_in_order'")
              .getInt() != 0) {
    db.exec("PRAGMA user_version = 1");
  }
}

}  // namespace

std::int64_t checksum(std::int64_t key, std::int64_t seed, std::string_view bytes) {
  const auto hash =
      XXH3_64bits_withSeed(bytes.data(), bytes.size(), static_cast<XXH64_hash_t>(seed));
  return static_cast<std::int64_t>(hash) ^ plain_key(key);
}

SQLite::Database open(const std::filesystem::path& file) {
  return open_database(file, migrations, prepare);
}

}  // namespace eddy::store::layout
