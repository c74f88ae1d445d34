#include "store/journal_locks.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "store/data_dir.hpp"

namespace eddy::store {
namespace {

/// These locks belong to the descriptor, and are independent of `flock` on the same file.
bool lock_first_byte(const file_descriptor& file, int command, short type) {
  struct flock range{};
  range.l_type = type;
  range.l_len = 1;
  while (::fcntl(file.get(), command, &range) != 0) {
    if (errno == EAGAIN || errno == EACCES) return false;
    if (errno != EINTR) throw std::runtime_error{"cannot lock the journal: " + describe_errno()};
  }
  return true;
}

void sync_path(const std::filesystem::path& path) {
  const file_descriptor opened{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!opened || ::fsync(opened.get()) != 0) {
    throw std::runtime_error{"cannot sync " + path.string() + ": " + describe_errno()};
  }
}

void sync_parent(const std::filesystem::path& file) {
  sync_path(std::filesystem::absolute(file).parent_path());
}

void remove_logs_of(const std::string& database) {
  for (const auto* suffix : {"-shm", "-wal", "-journal"})
    std::filesystem::remove(database + suffix);
}

}  // namespace

file_descriptor try_lock_delivery(const std::filesystem::path& journal) {
  auto held = open_private(journal.string() + ".lock");
  return ::flock(held.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(held) : file_descriptor{};
}

usage_lock::usage_lock(const std::filesystem::path& journal)
    : file_{open_private(journal.string() + ".lock")} {}

bool usage_lock::try_exclusive() { return lock_first_byte(file_, F_OFD_SETLK, F_WRLCK); }

void usage_lock::share() { lock_first_byte(file_, F_OFD_SETLKW, F_RDLCK); }

bool has_other_user(const std::filesystem::path& journal) {
  // Each SQLite connection holds a lock on this byte of the log's index.
  constexpr off_t connection_byte = 128;
  const file_descriptor index{::open((journal.string() + "-shm").c_str(), O_RDONLY | O_CLOEXEC)};
  struct flock range{};
  range.l_type = F_WRLCK;
  range.l_start = connection_byte;
  range.l_len = 1;
  return index && ::fcntl(index.get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

std::filesystem::path start_replacement(const std::filesystem::path& journal) {
  auto name = journal.string() + ".partial";
  std::filesystem::remove(name);
  remove_logs_of(name);
  return name;
}

void commit_replacement(const std::filesystem::path& journal) {
  const auto name = journal.string() + ".partial";
  sync_path(name);
  std::filesystem::rename(name, journal.string() + ".new");
  sync_parent(journal);
}

void finish_replacement(const std::filesystem::path& journal) {
  const auto name = journal.string() + ".new";
  if (!std::filesystem::exists(name)) return;
  // SQLite would apply the old file's log to the new file.
  remove_logs_of(journal.string());
  sync_parent(journal);
  std::filesystem::rename(name, journal);
  sync_parent(journal);
}

}  // namespace eddy::store
