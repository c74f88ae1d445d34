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

/// The record of the files that expire, and the thread that removes them when they do. Nothing else
/// is ever removed. Safe from any thread, and several processes may share its data directory.
class expiry_index : public std::enable_shared_from_this<expiry_index> {
 public:
  /// The file stays for as long as this does, and no longer than its process, even once expired.
  using lease = std::shared_ptr<const void>;

  /// The one for this data directory. It creates nothing until a file is recorded.
  static std::shared_ptr<expiry_index> in(const std::filesystem::path& data_dir);

  explicit expiry_index(std::filesystem::path data_dir);
  expiry_index(const expiry_index&) = delete;
  expiry_index& operator=(const expiry_index&) = delete;
  /// Sweeps once more.
  ~expiry_index();

  /// Blocks until the record is on disk.
  result<lease> record(const stored_file& file, duration ttl);

 private:
  using time_point = std::chrono::sys_time<std::chrono::milliseconds>;
  class table;

  static time_point now();

  void release(std::int64_t id, time_point expiry);
  bool is_leased(std::int64_t id);
  void sweep_until_stopped();
  /// Returns when the next file expires.
  time_point sweep();

  std::filesystem::path data_dir_;

  std::mutex table_mutex_;
  std::unique_ptr<table> table_;

  /// Never held across a wait for the disk, since shards take it.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::set<std::int64_t> leased_;
  time_point next_sweep_;
  bool stopping_ = false;

  std::thread sweeper_;
};

}  // namespace eddy::artifacts
