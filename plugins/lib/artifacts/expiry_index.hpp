#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <set>
#include <thread>

#include "core/base/time.hpp"
#include "plugins/lib/artifacts/directory.hpp"

namespace eddy::artifacts {

/// Records when files expire, and runs a thread that then removes them. It never removes a file
/// that was not recorded. Thread-safe, and several processes may share the data directory.
class expiry_index : public std::enable_shared_from_this<expiry_index> {
 public:
  /// Keeps a file from being removed, even after it expires. A lease ends with its process.
  using lease = std::shared_ptr<const void>;

  /// Returns the shared index for `data_dir`. Creates nothing on disk until a file is recorded.
  static std::shared_ptr<expiry_index> in(const std::filesystem::path& data_dir);

  explicit expiry_index(std::filesystem::path data_dir);
  expiry_index(const expiry_index&) = delete;
  expiry_index& operator=(const expiry_index&) = delete;
  /// Runs a final sweep.
  ~expiry_index();

  /// Records that `file` expires after `ttl`. Blocks until the record is on disk.
  result<lease> record(const stored_file& file, duration ttl);

 private:
  using time_point = std::chrono::sys_time<std::chrono::milliseconds>;
  class table;

  static time_point now();

  void release(std::int64_t id, time_point expiry);
  bool is_leased(std::int64_t id);
  void sweep_until_stopped();
  /// Removes the expired files. Returns the time at which the next file expires.
  time_point sweep();

  std::filesystem::path data_dir_;

  std::mutex table_mutex_;
  std::unique_ptr<table> table_;

  /// Never held during disk I/O, because shards take this mutex.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::set<std::int64_t> leased_;
  time_point next_sweep_;
  bool stopping_ = false;

  std::thread sweeper_;
};

}  // namespace eddy::artifacts
