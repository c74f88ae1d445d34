#include "store/durable_file.hpp"

#include <algorithm>
#include <climits>
#include <mutex>
#include <vector>

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "core/message/exchange.hpp"

namespace eddy::store {
namespace {

// `sync` and `sync_folder_of` return false and set errno on failure.

/// Succeeds for a pipe or a terminal, which has nothing to sync.
bool sync(int file) { return ::fdatasync(file) == 0 || errno == EINVAL || errno == EROFS; }

/// Syncs the parent folder of `entry`, so that a new name survives a crash.
bool sync_folder_of(const std::filesystem::path& entry) {
  const auto parent = entry.has_parent_path() ? entry.parent_path() : ".";
  const file_descriptor folder{::open(parent.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  return folder ? ::fsync(folder.get()) == 0 || errno == EINVAL : errno == EACCES;
}

/// Builds an error from errno. Omits the path, which may contain message data.
tl::unexpected<error> failure() {
  auto kind = errno == ENOTDIR || errno == EISDIR ? fault::refused : fault::delivery;
  if (errno == ENAMETOOLONG) kind = fault::invalid;
  return fail(kind, "cannot write the file: " + describe_errno());
}

}  // namespace

bool write_all(int file, byte_pieces pieces) {
  std::vector<iovec> vectors;
  for (const auto piece : pieces) {
    if (!piece.empty()) vectors.push_back({const_cast<char*>(piece.data()), piece.size()});
  }
  for (std::span rest{vectors}; !rest.empty();) {
    auto count = ::writev(file, rest.data(), std::min(static_cast<int>(rest.size()), IOV_MAX));
    if (count < 0) {
      if (errno != EAGAIN && errno != EINTR) return false;
      pollfd writable{file, POLLOUT, 0};
      ::poll(&writable, 1, -1);
    }
    while (count > 0) {
      auto& first = rest.front();
      const auto sent = std::min(static_cast<std::size_t>(count), first.iov_len);
      first = {static_cast<char*>(first.iov_base) + sent, first.iov_len - sent};
      count -= static_cast<ssize_t>(sent);
      if (first.iov_len == 0) rest = rest.subspan(1);
    }
  }
  return true;
}

bool create_folder(const std::filesystem::path& folder, bool owner_only) {
  const auto make = [&] {
    if (::mkdir(folder.c_str(), owner_only ? 0700 : 0777) == 0) return sync_folder_of(folder);
    return errno == EEXIST;
  };
  if (make()) return true;
  return errno == ENOENT && folder.has_parent_path() &&
         create_folder(folder.parent_path(), owner_only) && make();
}

file_descriptor durable_file::open(const std::filesystem::path& name, int flags) const {
  const auto attempt = [&] {
    return file_descriptor{
        ::open(name.c_str(), flags | O_WRONLY | O_CREAT | O_CLOEXEC, owner_only_ ? 0600 : 0666)};
  };
  auto file = attempt();
  if (file || errno != ENOENT || !create_folder(name.parent_path(), owner_only_)) return file;
  return attempt();
}

bool durable_file::ends_mid_line(off_t size) const {
  const file_descriptor file{::open(path_.c_str(), O_RDONLY | O_CLOEXEC)};
  char last = '\n';
  return ::pread(file.get(), &last, 1, size - 1) == 1 && last != '\n';
}

file_descriptor durable_file::create() const {
  auto file = open(path_, O_APPEND | O_EXCL);
  return file && sync_folder_of(path_) ? std::move(file) : file_descriptor{};
}

file_descriptor durable_file::lock() const {
  for (;;) {
    auto file = open(path_, O_APPEND);
    if (!file) return file;
    ::flock(file.get(), LOCK_EX);
    // Whoever held the lock may have replaced the file.
    struct stat opened{};
    struct stat named{};
    if (::fstat(file.get(), &opened) != 0 || opened.st_nlink != 0) return file;
    // A path such as /dev/stdout can lead to a file that has no name.
    if (::stat(path_.c_str(), &named) == 0 && named.st_ino == opened.st_ino) return file;
  }
}

result<void> durable_file::append(byte_pieces pieces, bool whole_lines) const {
  // Without the lock, truncating after a failed write could remove another writer's records.
  const auto file = lock();
  if (!file) return failure();
  struct stat before{};
  if (::fstat(file.get(), &before) != 0) return failure();

  const bool regular = S_ISREG(before.st_mode);
  const bool is_new = regular && before.st_size == 0;
  const bool needs_newline = whole_lines && regular && !is_new && ends_mid_line(before.st_size);
  if ((!needs_newline || ::write(file.get(), "\n", 1) == 1) && write_all(file.get(), pieces) &&
      sync(file.get()) && (!is_new || sync_folder_of(path_))) {
    return {};
  }
  auto cause = failure();
  if (regular) std::ignore = ::ftruncate(file.get(), before.st_size);
  return cause;
}

result<void> durable_file::replace(byte_pieces pieces) const {
  struct stat earlier{};
  const bool exists = ::stat(path_.c_str(), &earlier) == 0;
  if (exists && !S_ISREG(earlier.st_mode)) return append(pieces, false);
  // Follow a symbolic link instead of replacing it, and keep the file's permissions.
  const auto target = exists ? std::filesystem::canonical(path_) : path_;
  const auto temporary =
      target.parent_path() / (std::string{temporary_prefix} + request_id::next().text());
  const auto file = open(temporary, O_EXCL);
  // Only root can give a file away, and would otherwise take this one from its owner.
  if (file && exists) std::ignore = ::fchown(file.get(), earlier.st_uid, earlier.st_gid);
  if (file && (!exists || ::fchmod(file.get(), earlier.st_mode & ALLPERMS) == 0) &&
      write_all(file.get(), pieces) && sync(file.get()) &&
      ::rename(temporary.c_str(), target.c_str()) == 0 && sync_folder_of(target)) {
    return {};
  }
  auto cause = failure();
  ::unlink(temporary.c_str());
  return cause;
}

result<void> write_standard_output(byte_pieces pieces) {
  static std::mutex one_writer;
  const std::lock_guard lock{one_writer};
  if (write_all(STDOUT_FILENO, pieces) && sync(STDOUT_FILENO)) return {};
  const bool gone = errno == EPIPE || errno == EBADF;
  return fail(gone ? fault::refused : fault::delivery,
              "cannot write to standard output: " + describe_errno());
}

}  // namespace eddy::store
