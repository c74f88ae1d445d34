#include "app/serve/pipeline_store.hpp"

#include <array>
#include <set>

#include <SQLiteCpp/VariadicBind.h>

#include "core/telemetry/log.hpp"
#include "store/database.hpp"

namespace eddy::app {
namespace {

constexpr std::array pipeline_migrations{
    R"(
  CREATE TABLE pipelines (
    name TEXT PRIMARY KEY,
    draft TEXT NOT NULL,
    stage INTEGER NOT NULL DEFAULT 0,
    published INTEGER NOT NULL DEFAULT 0);
  CREATE TABLE versions (
    pipeline TEXT NOT NULL,
    number INTEGER NOT NULL,
    previous INTEGER NOT NULL,
    realtime INTEGER NOT NULL,
    routes TEXT NOT NULL,
    unfinished INTEGER NOT NULL DEFAULT 0,
    deleted INTEGER NOT NULL DEFAULT 0,
    config TEXT NOT NULL,
    PRIMARY KEY (pipeline, number));
  CREATE TABLE log (
    id INTEGER PRIMARY KEY,
    pipeline TEXT NOT NULL,
    event INTEGER NOT NULL,
    line TEXT NOT NULL);
  CREATE INDEX log_by_pipeline ON log (pipeline, event);
  CREATE VIEW names AS SELECT name FROM pipelines UNION SELECT pipeline FROM versions;
)",
    "ALTER TABLE versions ADD COLUMN created_ms INTEGER NOT NULL DEFAULT 0"};

template <class... Values>
SQLite::Statement bound_statement(SQLite::Database& db, const std::string& sql,
                                  const Values&... values) {
  SQLite::Statement statement{db, sql};
  SQLite::bind(statement, values...);
  return statement;
}

std::vector<std::string> first_column(SQLite::Statement rows) {
  std::vector<std::string> texts;
  while (rows.executeStep()) texts.push_back(rows.getColumn(0).getString());
  return texts;
}

template <class... Values>
std::vector<stored_version> versions_where(SQLite::Database& db, const std::string& condition,
                                           const Values&... values) {
  auto rows = bound_statement(
      db,
      "SELECT number, config, previous, realtime, routes, created_ms FROM versions WHERE " +
          condition,
      values...);
  std::vector<stored_version> found;
  while (rows.executeStep()) {
    found.push_back({rows.getColumn(0).getInt64(), rows.getColumn(1).getString(),
                     rows.getColumn(2).getInt64(), rows.getColumn(3).getInt() != 0,
                     claims_from_json(rows.getColumn(4).getString()),
                     rows.getColumn(5).getInt64()});
  }
  return found;
}

/// Wipes deleted rows from the file, because a config may contain secrets. The pipeline stays
/// deleted even if this fails.
void erase_deleted_pipelines(SQLite::Database& db) {
  try {
    store::erase_deleted(db);
  } catch (const std::exception& cause) {
    log::write(log::level::warn, "a deleted pipeline's text stays on disk until the next deletion",
               {{"file", db.getFilename()}, {"error", cause.what()}});
  }
}

}  // namespace

pipeline_store::pipeline_store(const std::filesystem::path& data_dir)
    : db_{std::make_unique<SQLite::Database>(
          store::open_database(data_dir / "pipelines.db", pipeline_migrations))} {}

pipeline_store::~pipeline_store() = default;

std::vector<std::string> pipeline_store::names() {
  return first_column(bound_statement(*db_, "SELECT name FROM names ORDER BY name"));
}

std::optional<stored_pipeline> pipeline_store::find(const std::string& name) {
  auto row =
      bound_statement(*db_, "SELECT draft, stage, published FROM pipelines WHERE name = ?", name);
  if (!row.executeStep()) return std::nullopt;
  stored_pipeline found{row.getColumn(0).getString(),
                        static_cast<draft_stage>(row.getColumn(1).getInt())};
  if (const auto number = row.getColumn(2).getInt64()) found.published = version(name, number);
  return found;
}

void pipeline_store::put_draft(const std::string& name, const std::string& text) {
  bound_statement(*db_,
                  "INSERT INTO pipelines (name, draft) VALUES (?1, ?2) "
                  "ON CONFLICT DO UPDATE SET draft = ?2, stage = 0 WHERE draft != ?2",
                  name, text)
      .exec();
}

void pipeline_store::set_stage(const std::string& name, draft_stage stage) {
  bound_statement(*db_, "UPDATE pipelines SET stage = ?2 WHERE name = ?1", name,
                  static_cast<int>(stage))
      .exec();
}

stored_version pipeline_store::version(const std::string& name, version_number number) {
  auto found = versions_where(*db_, "pipeline = ? AND number = ?", name, number);
  if (found.empty()) throw std::runtime_error{"version " + std::to_string(number) + " is missing"};
  return std::move(found.front());
}

std::optional<stored_version> pipeline_store::find_version(const std::string& name,
                                                           version_number number) {
  auto found = versions_where(*db_, "pipeline = ? AND number = ? AND NOT deleted", name, number);
  return found.empty() ? std::nullopt : std::optional{std::move(found.front())};
}

std::vector<stored_version> pipeline_store::list_versions(const std::string& name) {
  auto rows = bound_statement(*db_,
                              "SELECT number, previous, created_ms FROM versions "
                              "WHERE pipeline = ? AND NOT deleted ORDER BY number DESC",
                              name);
  std::vector<stored_version> found;
  while (rows.executeStep()) {
    found.push_back({.number = rows.getColumn(0).getInt64(),
                     .previous = rows.getColumn(1).getInt64(),
                     .created_ms = rows.getColumn(2).getInt64()});
  }
  return found;
}

version_number pipeline_store::publish(const std::string& name, const stored_version& next,
                                       bool journals) {
  const auto routes = to_json(next.routes);
  // Restarting the published version writes nothing, so it succeeds on a full disk.
  const auto known = find(name).value().published;
  if (known && known->number == next.number && to_json(known->routes) == routes) return next.number;

  SQLite::Transaction change{*db_, SQLite::TransactionBehavior::IMMEDIATE};
  auto latest = bound_statement(
      *db_, "SELECT max(number), max(unfinished) FROM versions WHERE pipeline = ?", name);
  latest.executeStep();
  const auto number = next.number != 0 ? next.number : latest.getColumn(0).getInt64() + 1;
  const auto serve_order = journals ? latest.getColumn(1).getInt64() + 1 : 0;
  latest.reset();
  bound_statement(*db_,
                  "REPLACE INTO versions "
                  "(pipeline, number, previous, realtime, routes, unfinished, config, created_ms) "
                  "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                  name, number, next.previous, next.realtime ? 1 : 0, routes, serve_order,
                  next.config, next.number != 0 ? next.created_ms : unix_milliseconds())
      .exec();
  bound_statement(*db_, "UPDATE pipelines SET published = ?2 WHERE name = ?1", name, number).exec();
  change.commit();
  return number;
}

std::vector<stored_version> pipeline_store::unfinished(const std::string& name) {
  return versions_where(*db_, "pipeline = ? AND unfinished != 0 ORDER BY unfinished", name);
}

void pipeline_store::mark_finished(const std::string& name, version_number number) {
  SQLite::Transaction change{*db_, SQLite::TransactionBehavior::IMMEDIATE};
  bound_statement(*db_,
                  "UPDATE versions SET unfinished = 0 WHERE pipeline = ?1 AND number = ?2 "
                  "AND number NOT IN (SELECT published FROM pipelines WHERE name = ?1)",
                  name, number)
      .exec();
  const bool deleted = !versions_where(*db_, "pipeline = ? AND deleted", name).empty();
  purge_deleted(name);
  change.commit();
  if (deleted) erase_deleted_pipelines(*db_);
}

void pipeline_store::remove(const std::string& name) {
  SQLite::Transaction change{*db_, SQLite::TransactionBehavior::IMMEDIATE};
  bound_statement(*db_, "DELETE FROM pipelines WHERE name = ?", name).exec();
  bound_statement(*db_, "UPDATE versions SET deleted = 1 WHERE pipeline = ?", name).exec();
  purge_deleted(name);
  change.commit();
  erase_deleted_pipelines(*db_);
}

void pipeline_store::purge_deleted(const std::string& name) {
  bound_statement(*db_, "DELETE FROM versions WHERE pipeline = ? AND deleted AND unfinished = 0",
                  name)
      .exec();
  bound_statement(*db_, "DELETE FROM log WHERE pipeline = ?1 AND ?1 NOT IN names", name).exec();
}

void pipeline_store::append(const std::vector<log_entry>& entries) {
  SQLite::Transaction change{*db_, SQLite::TransactionBehavior::IMMEDIATE};
  std::set<std::pair<std::string, int>> grown;
  for (const auto& entry : entries) {
    const int event = entry.event ? 1 : 0;
    bound_statement(*db_, "INSERT INTO log (pipeline, event, line) VALUES (?, ?, ?)",
                    entry.pipeline, event, entry.line)
        .exec();
    grown.emplace(entry.pipeline, event);
  }
  for (const auto& [name, event] : grown) {
    bound_statement(*db_,
                    "DELETE FROM log WHERE id IN (SELECT id FROM log "
                    "WHERE pipeline = ? AND event = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                    name, event, std::int64_t{max_log_entries})
        .exec();
    purge_deleted(name);
  }
  change.commit();
}

std::vector<std::string> pipeline_store::log_of(const std::string& name) {
  return first_column(
      bound_statement(*db_, "SELECT line FROM log WHERE pipeline = ? ORDER BY id", name));
}

}  // namespace eddy::app
