#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>

#include "core/base/error.hpp"
#include "core/base/file_descriptor.hpp"

namespace eddy::kafka {

/// Remembers which records were in flight when the process crashed, to find one that crashes it.
///
/// Records that were in flight at two crashes in a row are suspects, and the reader hands out each
/// alone. A suspect that is in flight at a third crash is the culprit.
///
/// The state is a mapped file. An update is a store to memory, which the kernel keeps however the
/// process ends.
class crash_tracker {
 public:
  /// From `first` up to, and without, `end`.
  struct offset_range {
    std::int64_t first = 0;
    std::int64_t end = 0;

    bool empty() const { return first >= end; }
  };

  struct partition_state {
    /// Identifies the partition. Zero marks an unused entry.
    std::uint64_t key = 0;
    offset_range in_flight;
    /// The records that were in flight at each of the last `crashes` crashes.
    offset_range common;
    std::uint32_t crashes = 0;
    /// Whether the one record in flight is a suspect, and no other partition has any.
    std::uint32_t alone = 0;

    bool is_suspect(std::int64_t offset) const {
      return crashes >= 2 && offset >= common.first && offset < common.end;
    }
  };

  /// Opens or creates the file, and counts a crash for the records that it shows in flight. Blocks.
  /// Fails if another reader has the file.
  static result<std::unique_ptr<crash_tracker>> open(const std::filesystem::path& path);

  crash_tracker(const crash_tracker&) = delete;
  crash_tracker& operator=(const crash_tracker&) = delete;
  ~crash_tracker();

  /// Returns the partition's entry, which the reader keeps up to date. Null if the file is full.
  partition_state* track(std::uint64_t key);

  bool is_culprit(const partition_state& partition, std::int64_t offset) const;

  /// Removes the file, after a clean stop. Blocks.
  void remove() const;

 private:
  struct culprit {
    std::uint64_t key = 0;
    std::int64_t offset = 0;
  };

  struct layout {
    std::uint32_t version = 1;
    std::uint32_t culprits_found = 0;
    /// The latest ones. A culprit is read again if another crash comes before the next commit.
    std::array<culprit, 64> culprits;
    std::array<partition_state, 1024> partitions;
  };

  crash_tracker(std::filesystem::path path, file_descriptor lock, layout* mapped)
      : path_{std::move(path)}, lock_{std::move(lock)}, state_{mapped} {}

  void count_crash(partition_state& partition);

  std::filesystem::path path_;
  file_descriptor lock_;
  layout* state_;
};

}  // namespace eddy::kafka
