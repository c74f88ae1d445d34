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

/// The API users of a data directory, reloaded when their files change. Safe from any thread. Only
/// `of` and the constructor block.
class directory {
 public:
  /// Returns the process's shared instance for `data_dir`, creating it if needed.
  static std::shared_ptr<directory> of(const std::filesystem::path& data_dir);

  explicit directory(const std::filesystem::path& data_dir);

  /// Returns the current users, or null while their files cannot be read. The pointer is valid
  /// until this thread next calls any `directory`.
  const user_snapshot* current() const;
  /// Returns why `current` is null.
  std::string problem() const;

  /// Like `user_snapshot::check_token`. Each thread caches valid tokens, to avoid checking a
  /// signature on every request.
  result<void> check_token(std::string_view token) const;

  guards::failure_limiter failures;

 private:
  struct thread_cache;

  thread_cache& local_cache() const;
  void reload();
  void publish(std::shared_ptr<const user_snapshot> next, std::string problem = {});

  user_files files_;
  /// What `reload` last read, and when it started failing.
  std::vector<user> users_;
  std::string signing_key_;
  std::optional<instant> failing_since_;

  mutable std::mutex mutex_;
  std::shared_ptr<const user_snapshot> snapshot_;
  std::string problem_;
  /// Changes whenever `snapshot_` does. It is unique across directories, because they share each
  /// thread's cache.
  std::atomic<std::uint64_t> generation_ = 0;

  /// Declared last, so that its thread stops before the other members are destroyed.
  std::optional<folder_watch> watch_;
};

}  // namespace eddy::users
