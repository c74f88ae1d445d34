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
enum class clash : std::uint8_t { rename, overwrite, fail };

struct placed_file {
  stored_file file;
  /// Set if it expires.
  expiry_index::lease lease;
};

/// A file that has no name until it is whole and on disk, so that no failure or crash leaves a part
/// of it. Its functions block, and its destructor does not.
class draft {
 public:
  /// Creates `directory` if need be. The file is closed by `closer`.
  static result<draft> begin(const std::filesystem::path& directory, file_name name,
                             clash on_conflict, expiry_index& expiries, executor& closer);

  /// Fails as on a full disk if the bytes would take from the space that the journal reserves.
  result<void> append(std::string_view bytes);

  /// Gives it its name. With `ttl`, its expiry is on record before that.
  result<placed_file> commit(std::optional<duration> ttl);

  const file_name& name() const { return name_; }
  const std::shared_ptr<const file_descriptor>& file() const { return file_; }
  std::uint64_t size() const { return size_; }

 private:
  result<file_descriptor> create(const folder_chain& chain);
  /// What has this name now, if anything. Fails if that stands in the way.
  result<std::optional<struct stat>> find_conflict(const folder_chain& chain,
                                                   const file_name& name) const;
  /// False if the name has been taken meanwhile.
  result<bool> place(const stored_file& target) const;
  result<bool> link(int folder, const std::string& leaf) const;

  std::filesystem::path directory_;
  file_name name_;
  clash on_conflict_ = clash::rename;
  expiry_index* expiries_ = nullptr;
  std::shared_ptr<const file_descriptor> file_;
  std::uint64_t size_ = 0;
  /// Its hidden name, on a file system that has no nameless files.
  std::optional<placed_file> hidden_file_;
};

}  // namespace eddy::artifacts
