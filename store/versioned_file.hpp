#pragma once

#include <filesystem>
#include <string>
#include <utility>

#include "core/base/error.hpp"
#include "core/value/value.hpp"

namespace eddy::store {

/// Stores a small piece of eddy's state as `{"version": 1, KEY: CONTENT}`, with owner-only
/// permissions. Calls block, and errors name the file.
class versioned_file {
 public:
  versioned_file(std::filesystem::path path, std::string key, int version)
      : path_{std::move(path)}, key_{std::move(key)}, version_{version} {}

  const std::filesystem::path& path() const { return path_; }

  /// Returns the content, or null if the file does not exist. Fails if the version differs.
  result<value> load() const;
  /// Replaces the file atomically, and syncs it before returning.
  result<void> save(value content) const;

  /// Returns an error that names the file and gives `why`.
  tl::unexpected<error> unusable(std::string_view why) const;

 private:
  std::filesystem::path path_;
  std::string key_;
  int version_;
};

}  // namespace eddy::store
