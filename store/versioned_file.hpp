#pragma once

#include <filesystem>
#include <string>
#include <utility>

#include "core/base/error.hpp"
#include "core/value/value.hpp"

namespace eddy::store {

/// A small file of eddy's own, `{"version": 1, KEY: CONTENT}`, for its owner alone. Calls block,
/// and an error names the file.
class versioned_file {
 public:
  versioned_file(std::filesystem::path path, std::string key, int version)
      : path_{std::move(path)}, key_{std::move(key)}, version_{version} {}

  const std::filesystem::path& path() const { return path_; }

  /// Null if there is no such file.
  result<value> load() const;
  /// It is on disk when this returns, and a reader sees the old content or the new.
  result<void> save(value content) const;

  tl::unexpected<error> unusable(std::string_view why) const;

 private:
  std::filesystem::path path_;
  std::string key_;
  int version_;
};

}  // namespace eddy::store
