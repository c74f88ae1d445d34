#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "core/base/error.hpp"

namespace eddy {

/// Keeps computed paths from the files that eddy stores there. Call it before any thread starts.
void protect_data_dir(const std::filesystem::path& data_dir);

/// Resolves `computed`, a path that a message had a part in, from the folder `base`.
///
/// It fails if the path has a `..`, or if with its links followed it is under none of `base`, the
/// working directory and `roots`. It waits for the disk. An error does not quote the path.
result<std::filesystem::path> confine_path(const std::filesystem::path& base,
                                           const std::filesystem::path& computed,
                                           std::span<const std::string> roots);

}  // namespace eddy
