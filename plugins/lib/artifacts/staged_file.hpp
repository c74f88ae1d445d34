#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "core/async/scheduler.hpp"
#include "core/base/time.hpp"
#include "plugins/lib/artifacts/directory.hpp"
#include "plugins/lib/artifacts/expiry_index.hpp"

namespace eddy::artifacts {

/// What to do when the name is taken.
enum class conflict_policy : std::uint8_t { rename, overwrite, fail };

/// A file that has been committed under its final name.
struct placed_file {
  stored_file file;
  /// Set only if the file expires.
  expiry_index::lease lease;
};

/// A file that is being written, and gets its name only once it is complete and synced. No failure
/// or crash therefore leaves a partial file. Its functions block, but its destructor does not.
class staged_file {
 public:
  /// Starts a file, and creates `directory` if it is missing. The file is later closed on `closer`.
  static result<staged_file> begin(const std::filesystem::path& directory, file_name name,
                                   conflict_policy on_conflict, expiry_index& expiries,
                                   executor& closer);

  /// Appends `bytes`. Fails as if the disk were full when they would use the journal's reserved
  /// space.
  result<void> append(std::string_view bytes);

  /// Syncs the file and gives it its name. With a `ttl`, records the expiry first.
  result<placed_file> commit(std::optional<duration> ttl);

  const file_name& name() const { return name_; }
  const std::shared_ptr<const file_descriptor>& file() const { return file_; }
  std::uint64_t size() const { return size_; }

 private:
  result<file_descriptor> create(const folder_chain& chain);
  /// Returns the status of the file that already has this name, if any. Fails if that file can be
  /// neither overwritten nor avoided by renaming.
  result<std::optional<struct stat>> find_conflict(const folder_chain& chain,
                                                   const file_name& name) const;
  /// Links the file at `target`, and syncs the folders. Returns false if another file took the name
  /// in the meantime.
  result<bool> place(const stored_file& target) const;
  result<bool> link(int folder, const std::string& leaf) const;

  std::filesystem::path directory_;
  file_name name_;
  conflict_policy on_conflict_ = conflict_policy::rename;
  expiry_index* expiries_ = nullptr;
  std::shared_ptr<const file_descriptor> file_;
  std::uint64_t size_ = 0;
  /// The file's temporary name, on a file system without O_TMPFILE.
  std::optional<placed_file> hidden_file_;
};

}  // namespace eddy::artifacts
