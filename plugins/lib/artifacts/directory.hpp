#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <vector>

#include <sys/stat.h>

#include "core/base/error.hpp"
#include "core/base/file_descriptor.hpp"
#include "plugins/lib/artifacts/file_name.hpp"

/// File operations inside a directory that never follow a symbolic link. Every function blocks.
namespace eddy::artifacts {

/// Distinguishes a file from a later file that reuses its name or its inode.
struct fingerprint {
  std::int64_t inode = 0;
  std::int64_t size = 0;
  std::int64_t modified = 0;  ///< In nanoseconds.

  static fingerprint of(const struct stat& file);
  bool operator==(const fingerprint&) const = default;
};

/// A file that eddy wrote, with what is needed to remove it safely.
struct stored_file {
  std::filesystem::path directory;
  file_name name;
  /// How many of the innermost folders in `name` were created for this file.
  std::size_t created_folders = 0;
  /// Unset for a hidden temporary file. Its content still changes, and its name is unique.
  std::optional<fingerprint> identity;
};

/// Holds open a directory and each existing folder on the path to a file inside it.
class folder_chain {
 public:
  static result<folder_chain> open(const std::filesystem::path& directory, const file_name& name);

  /// Returns the descriptor of the innermost folder that exists.
  int deepest() const { return folders_.back().get(); }
  /// Returns how many folders on the path do not exist.
  std::size_t missing() const { return names_.size() + 1 - folders_.size(); }

  result<void> create_missing();

  /// Syncs each folder to disk.
  result<void> sync() const;

  /// Removes the innermost `count` folders of the path, as long as they are empty.
  void prune(std::size_t count);

 private:
  result<void> descend(bool create);

  std::vector<std::string> names_;
  std::vector<file_descriptor> folders_;
};

/// Takes the process-wide lock for linking and unlinking files. It keeps a removal from deleting a
/// new file that has just taken the same name.
std::unique_lock<std::mutex> lock_names();

/// Removes the file and the folders created for it. Keeps a file that was changed or replaced, and
/// succeeds if the file is already gone. With `durably`, also syncs the removal.
result<void> remove(const stored_file& file, bool durably = false);

/// Builds an error from errno. Omits the path, which may contain message data.
tl::unexpected<error> disk_failure();

}  // namespace eddy::artifacts
