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

/// Work below a directory that never follows a symbolic link. All of it blocks.
namespace eddy::artifacts {

/// What tells a file from any that later has its name, or its inode.
struct fingerprint {
  std::int64_t inode = 0;
  std::int64_t size = 0;
  std::int64_t modified = 0;  ///< In nanoseconds.

  static fingerprint of(const struct stat& file);
  bool operator==(const fingerprint&) const = default;
};

struct stored_file {
  std::filesystem::path directory;
  file_name name;
  /// How many of the name's last folders were made for it.
  std::size_t created_folders = 0;
  /// Unset for a draft, whose content changes and whose name nobody else can have.
  std::optional<fingerprint> identity;
};

/// The directory and the folders of a name in it, as far as they exist.
class folder_chain {
 public:
  static result<folder_chain> open(const std::filesystem::path& directory, const file_name& name);

  int deepest() const { return folders_.back().get(); }
  std::size_t missing() const { return names_.size() + 1 - folders_.size(); }

  result<void> create_missing();

  /// Puts what has changed in these folders on disk.
  result<void> sync() const;

  /// Removes those of the last `count` that are empty.
  void prune(std::size_t count);

 private:
  result<void> descend(bool create);

  std::vector<std::string> names_;
  std::vector<file_descriptor> folders_;
};

/// Held while a name is given or taken away, so that no removal hits a file that just arrived.
std::unique_lock<std::mutex> lock_names();

/// Removes the file, with the folders that were made for it, unless it has been changed or
/// replaced. One that is gone already is no failure. With `durably`, no power cut brings it back.
result<void> remove(const stored_file& file, bool durably = false);

/// From errno, and without a path, which may have been built from the message.
tl::unexpected<error> disk_failure();

}  // namespace eddy::artifacts
