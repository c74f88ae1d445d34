#pragma once

#include <filesystem>
#include <span>

#include <SQLiteCpp/SQLiteCpp.h>

namespace eddy::store {

/// How long a write waits for that of another process.
inline constexpr int busy_timeout_ms = 5000;

/// Opens one of eddy's databases, or creates it for its owner alone. A commit is synced to disk
/// before it returns, and other processes may use the file meanwhile.
///
/// `migrations[i]` is the SQL that takes the format from version `i` to the next. Throws if the
/// file cannot be used, as when a later release has written it.
SQLite::Database open_database(const std::filesystem::path& file,
                               std::span<const char* const> migrations);

/// Rewrites the file and empties its write-ahead log, so that neither holds anything of a deleted
/// row. Writers in other processes wait meanwhile. Throws if it cannot.
void erase_deleted(SQLite::Database& db);

}  // namespace eddy::store
