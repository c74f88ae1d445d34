#pragma once

#include <filesystem>

#include "core/base/file_descriptor.hpp"

/// Creates the files of the data directory, which only their owner may access.
namespace eddy::store {

/// Creates `file` and its folders if they are missing, with owner-only permissions. Throws on
/// failure.
void create_private(const std::filesystem::path& file);

/// Calls `create_private`, then opens the file for reading and writing. Do not use it on a file
/// that SQLite has open: closing the descriptor would drop SQLite's locks.
file_descriptor open_private(const std::filesystem::path& file);

}  // namespace eddy::store
