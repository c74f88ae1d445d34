#pragma once

#include <filesystem>
#include <span>

#include <SQLiteCpp/SQLiteCpp.h>

/// Opens and migrates every SQLite file that eddy keeps.
namespace eddy::store {

/// How long a write waits for another process's write to finish.
inline constexpr int busy_timeout_ms = 5000;

/// Opens one of eddy's databases, or creates it with owner-only permissions. Each commit is synced
/// to disk before it returns. Other processes may use the file at the same time.
///
/// `migrations[i]` is the SQL that upgrades the schema from version `i` to `i + 1`. Throws if the
/// file cannot be used, for example because a later release has written it. `prepare` runs before
/// the migrations, and may define functions for them.
SQLite::Database open_database(const std::filesystem::path& file,
                               std::span<const char* const> migrations,
                               void (*prepare)(SQLite::Database&) = nullptr);

/// Rewrites the file and truncates its write-ahead log, so that no trace of a deleted row remains.
/// Blocks writers in other processes until it is done. Throws on failure.
void erase_deleted(SQLite::Database& db);

}  // namespace eddy::store
