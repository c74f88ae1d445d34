#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "core/message/backlog_entry.hpp"
#include "plugins/lib/journal/backoff_count.hpp"

namespace eddy::journal {

/// Tracks the lanes of a backlog's ordered entries. A lane is *stalled* while one of its entries
/// keeps failing. Its entries then leave the window, so that the backlog reads on for other lanes.
///
/// Any shard may call it.
class stalled_lanes {
 public:
  /// One entry's place in its lane.
  struct member {
    std::uint64_t lane = 0;
    bool stalls = false;
    bool left = false;
  };

  /// `has_one_output` is that of the backlog's `lane_policy`.
  stalled_lanes(std::shared_ptr<backoff_count> outside_window, bool has_one_output)
      : outside_window_{std::move(outside_window)}, has_one_output_{has_one_output} {}

  member enter(std::uint64_t lane);
  /// Call it before each of the entry's waits for a retry.
  void note_retry(member& entry, const retry_notice& notice);
  void leave(member& entry);

  bool has_entries(std::uint64_t lane) const;
  bool is_stalled(std::uint64_t lane) const;

 private:
  struct counts {
    std::size_t entries = 0;
    std::size_t stalling = 0;
  };

  std::shared_ptr<backoff_count> outside_window_;
  bool has_one_output_;
  mutable std::mutex mutex_;
  /// Only the lanes that have entries.
  std::unordered_map<std::uint64_t, counts> lanes_;
};

}  // namespace eddy::journal
