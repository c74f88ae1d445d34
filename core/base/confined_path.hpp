#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "core/base/error.hpp"

/// Guards against path traversal when a file name is computed from a message.
namespace eddy {

/// Makes `confine_path` refuse the files that eddy stores in `data_dir`. Call it before any thread
/// starts.
void protect_data_dir(const std::filesystem::path& data_dir);

/// Resolves `computed`, a path built from a message, relative to the folder `base`.
///
/// Fails if the path has a `..` component, or if it resolves to a place outside `base`, the working
/// directory and `roots`. The error does not quote the path. Blocks on the disk.
result<std::filesystem::path> confine_path(const std::filesystem::path& base,
                                           const std::filesystem::path& computed,
                                           std::span<const std::string> roots);

}  // namespace eddy
