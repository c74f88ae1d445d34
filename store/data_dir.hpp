#pragma once

#include <filesystem>

namespace eddy::store {

/// Creates `file` if it is missing, with its folders, for its owner alone. Throws if it cannot.
void create_private(const std::filesystem::path& file);

}  // namespace eddy::store
