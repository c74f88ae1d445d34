#include "plugins/lib/artifacts/staged_file.hpp"

#include <array>
#include <cstdio>
#include <ctime>

#include <fcntl.h>
#include <sys/statvfs.h>

#include "core/message/exchange.hpp"
#include "store/disk_space.hpp"
#include "store/durable_file.hpp"

namespace eddy::artifacts {
namespace {

std::string hidden_leaf() { return ".eddy-" + request_id::next().text(); }

/// Wraps `file` so that it is closed on `closer`. The last close of an unlinked file frees its
/// blocks, which is too slow for a shard.
std::shared_ptr<const file_descriptor> closed_by(executor& closer, file_descriptor file) {
  const auto close = [&closer](const file_descriptor* last) {
    closer.post([last] { delete last; });
  };
  return {new file_descriptor{std::move(file)}, close};
}

bool has_room(int file, std::uintmax_t bytes) {
  struct statvfs disk{};
  // Some network file systems do not report their size.
  if (::fstatvfs(file, &disk) != 0 || disk.f_blocks == 0) return true;
  return disk.f_bavail * disk.f_frsize >=
         bytes + store::reserved_space(disk.f_blocks * disk.f_frsize);
}

}  // namespace

result<staged_file> staged_file::begin(const std::filesystem::path& directory, file_name name,
                                       conflict_policy on_conflict, expiry_index& expiries,
                                       executor& closer) {
  if (!store::create_folder(directory, false)) return disk_failure();
  staged_file made;
  made.directory_ = directory;
  made.name_ = std::move(name);
  made.on_conflict_ = on_conflict;
  made.expiries_ = &expiries;
  // The sweeper may remove an empty folder after it is opened here. In that case, try again.
  for (;;) {
    const auto chain = folder_chain::open(directory, made.name_);
    if (!chain) return fail(chain.error());
    if (const auto taken = made.find_conflict(*chain, made.name_); !taken)
      return fail(taken.error());
    auto file = made.create(*chain);
    if (file) {
      made.file_ = closed_by(closer, std::move(*file));
      return made;
    }
    struct stat folder{};
    if (::fstat(chain->deepest(), &folder) != 0 || folder.st_nlink > 0) return fail(file.error());
  }
}

result<file_descriptor> staged_file::create(const folder_chain& chain) {
  file_descriptor file{::openat(chain.deepest(), ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0666)};
  if (file) return file;
  if (errno != EOPNOTSUPP) return disk_failure();

  stored_file hidden{directory_, {name_.folders, hidden_leaf()}};
  hidden.name.folders.resize(name_.folders.size() - chain.missing());
  auto lease = expiries_->record(hidden, {});
  if (!lease) return fail(std::move(lease.error()));
  file = file_descriptor{::openat(chain.deepest(), hidden.name.leaf.c_str(),
                                  O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666)};
  if (!file) return disk_failure();
  hidden_file_ = {std::move(hidden), std::move(*lease)};
  return file;
}

result<void> staged_file::append(std::string_view bytes) {
  if (!has_room(file_->get(), bytes.size())) {
    return fail(fault::unavailable, "cannot write to the directory: its disk is nearly full");
  }
  if (!store::write_all(file_->get(), {&bytes, 1})) return disk_failure();
  size_ += bytes.size();
  return {};
}

result<std::optional<struct stat>> staged_file::find_conflict(const folder_chain& chain,
                                                              const file_name& name) const {
  if (chain.missing() > 0) return std::nullopt;
  struct stat found{};
  if (::fstatat(chain.deepest(), name.leaf.c_str(), &found, AT_SYMLINK_NOFOLLOW) != 0) {
    if (errno == ENOENT) return std::nullopt;
    return disk_failure();
  }
  if (S_ISLNK(found.st_mode)) return fail(fault::invalid, "the filename is a symbolic link");
  if (on_conflict_ == conflict_policy::fail)
    return fail(fault::invalid, "a file with this name exists already");
  if (on_conflict_ == conflict_policy::overwrite && !S_ISREG(found.st_mode)) {
    return fail(fault::invalid, "the filename is taken by something that is not a file");
  }
  return found;
}

result<placed_file> staged_file::commit(std::optional<duration> ttl) {
  // Set a precise modification time. The kernel's is so coarse that a later file could get the same
  // fingerprint.
  std::array<timespec, 2> times{{{0, UTIME_OMIT}}};
  ::clock_gettime(CLOCK_REALTIME, &times[1]);
  ::futimens(file_->get(), times.data());
  struct stat whole{};
  if (::fsync(file_->get()) != 0 || ::fstat(file_->get(), &whole) != 0) return disk_failure();
  for (auto name = name_;;
       name = on_conflict_ == conflict_policy::rename ? name_.with_random_suffix() : name_) {
    const auto chain = folder_chain::open(directory_, name);
    if (!chain) return fail(chain.error());
    const auto taken = find_conflict(*chain, name);
    if (!taken) return fail(taken.error());
    if (*taken && on_conflict_ == conflict_policy::rename) continue;
    // Keep the permissions of the file that is overwritten.
    if (*taken && ::fchmod(file_->get(), (*taken)->st_mode & ACCESSPERMS) != 0) {
      return disk_failure();
    }

    placed_file placed{{directory_, name, chain->missing(), fingerprint::of(whole)}};
    if (ttl) {
      auto lease = expiries_->record(placed.file, *ttl);
      if (!lease) return fail(std::move(lease.error()));
      placed.lease = std::move(*lease);
    }
    const auto named = place(placed.file);
    if (!named) return fail(named.error());
    if (!*named) continue;
    if (hidden_file_) std::ignore = remove(hidden_file_->file);
    return placed;
  }
}

result<bool> staged_file::place(const stored_file& target) const {
  auto lock = lock_names();
  auto chain = folder_chain::open(directory_, target.name);
  if (!chain) return fail(chain.error());
  const auto made = chain->missing();
  auto named =
      chain->create_missing().and_then([&] { return link(chain->deepest(), target.name.leaf); });
  if (!named || !*named) {
    chain->prune(made);
    return named;
  }
  lock.unlock();
  // Sync every folder on the path: another request may have created one and not yet synced it.
  auto synced = chain->sync();
  if (synced) return true;
  if (on_conflict_ != conflict_policy::overwrite) std::ignore = remove(target);
  return fail(std::move(synced.error()));
}

result<bool> staged_file::link(int folder, const std::string& leaf) const {
  const auto self = "/proc/self/fd/" + std::to_string(file_->get());
  const auto link_as = [&](const std::string& name) {
    return ::linkat(AT_FDCWD, self.c_str(), folder, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
  };
  if (link_as(leaf)) return true;
  if (errno != EEXIST) return disk_failure();
  if (on_conflict_ != conflict_policy::overwrite) return false;

  // Only a rename replaces a file atomically.
  const auto hidden = hidden_leaf();
  if (link_as(hidden) && ::renameat(folder, hidden.c_str(), folder, leaf.c_str()) == 0) return true;
  auto cause = disk_failure();
  ::unlinkat(folder, hidden.c_str(), 0);
  return cause;
}

}  // namespace eddy::artifacts
