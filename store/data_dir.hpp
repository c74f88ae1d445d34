#pragma once

#include <filesystem>

#include "core/base/file_descriptor.hpp"

namespace eddy::store {

/// Creates `file` if it is missing, with its folders, for its owner alone. Throws if it cannot.
void create_private(const std::filesystem::path& file);

/// The same, and opens it for reading and writing. Not for a file that SQLite has open.
file_descriptor open_private(const std::filesystem::path& file);

}  // namespace eddy::store
