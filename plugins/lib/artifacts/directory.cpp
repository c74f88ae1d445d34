#include "plugins/lib/artifacts/directory.hpp"

#include <fcntl.h>

namespace eddy::artifacts {

fingerprint fingerprint::of(const struct stat& file) {
  return {static_cast<std::int64_t>(file.st_ino), file.st_size,
          file.st_mtim.tv_sec * 1'000'000'000 + file.st_mtim.tv_nsec};
}

result<folder_chain> folder_chain::open(const std::filesystem::path& directory,
                                        const file_name& name) {
  folder_chain chain;
  chain.names_ = name.folders;
  chain.folders_.emplace_back(::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!chain.folders_.back()) return disk_failure();
  if (auto reached = chain.descend(false); !reached) return fail(std::move(reached.error()));
  return chain;
}

result<void> folder_chain::create_missing() { return descend(true); }

result<void> folder_chain::descend(bool create) {
  while (missing() > 0) {
    const auto* name = names_[folders_.size() - 1].c_str();
    if (create && ::mkdirat(deepest(), name, 0777) != 0 && errno != EEXIST) return disk_failure();
    file_descriptor next{
        ::openat(deepest(), name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
    if (!next) {
      if (errno == ENOENT && !create) break;
      if (errno != ENOTDIR && errno != ELOOP) return disk_failure();
      return fail(fault::invalid, "the filename leads through a symbolic link, or through a file");
    }
    folders_.push_back(std::move(next));
  }
  return {};
}

result<void> folder_chain::sync() const {
  for (const auto& folder : folders_) {
    if (::fsync(folder.get()) != 0 && errno != EINVAL) return disk_failure();
  }
  return {};
}

void folder_chain::prune(std::size_t count) {
  while (folders_.size() > 1 && missing() < count) {
    const auto parent = folders_.size() - 2;
    if (::unlinkat(folders_[parent].get(), names_[parent].c_str(), AT_REMOVEDIR) != 0) return;
    folders_.pop_back();
  }
}

std::unique_lock<std::mutex> lock_names() {
  static std::mutex names;
  return std::unique_lock{names};
}

result<void> remove(const stored_file& file, bool durably) {
  if (std::error_code unknown; !std::filesystem::exists(file.directory, unknown) && !unknown) {
    return {};
  }
  // Freeing a large file is slow. Holding it open delays that work until the lock is released.
  file_descriptor last_reference;
  auto lock = lock_names();
  auto chain = folder_chain::open(file.directory, file.name);
  if (!chain) return chain.error().kind == fault::invalid ? result<void>{} : fail(chain.error());
  if (chain->missing() == 0) {
    const auto* leaf = file.name.leaf.c_str();
    last_reference =
        file_descriptor{::openat(chain->deepest(), leaf, O_PATH | O_NOFOLLOW | O_CLOEXEC)};
    if (!last_reference && errno != ENOENT) return disk_failure();
    struct stat found{};
    const bool ours = last_reference && ::fstat(last_reference.get(), &found) == 0 &&
                      (!file.identity || file.identity == fingerprint::of(found));
    if (ours && ::unlinkat(chain->deepest(), leaf, 0) != 0) return disk_failure();
  }
  chain->prune(file.created_folders);
  lock.unlock();
  return durably ? chain->sync() : result<void>{};
}

tl::unexpected<error> disk_failure() {
  const bool full = errno == ENOSPC || errno == EDQUOT;
  return fail(full ? fault::unavailable : fault::processing,
              "cannot write to the directory: " + describe_errno());
}

}  // namespace eddy::artifacts
