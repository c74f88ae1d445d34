#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "plugins/lib/http_server/failure_limiter.hpp"
#include "plugins/lib/users/folder_watch.hpp"
#include "plugins/lib/users/user_snapshot.hpp"

namespace eddy::users {

/// The API users of a data directory, kept up to date with its files. Any thread may use it, and
/// only `of` blocks.
class directory {
 public:
  /// The one that this process has for `data_dir`.
  static std::shared_ptr<directory> of(const std::filesystem::path& data_dir);

  explicit directory(const std::filesystem::path& data_dir);

  /// Null while the files cannot be read. It is valid until this thread next calls on a directory.
  const user_snapshot* current() const;
  /// Why that is null.
  std::string problem() const;

  /// As `user_snapshot::check_token`. Each thread remembers the tokens that it has found valid, so
  /// that a signature is not checked for every request.
  result<void> check_token(std::string_view token) const;

  guards::failure_limiter failures;

 private:
  struct thread_cache;

  thread_cache& local_cache() const;
  void reload();
  void publish(std::shared_ptr<const user_snapshot> next, std::string problem = {});

  user_files files_;
  /// What `reload` last read, and since when it has failed.
  std::vector<user> users_;
  std::string signing_key_;
  std::optional<instant> failing_since_;

  mutable std::mutex mutex_;
  std::shared_ptr<const user_snapshot> snapshot_;
  std::string problem_;
  /// Changes with `snapshot_`, to a number that no directory has had.
  std::atomic<std::uint64_t> generation_ = 0;

  /// Last, so that its thread ends first.
  std::optional<folder_watch> watch_;
};

}  // namespace eddy::users
