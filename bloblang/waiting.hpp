#pragma once

#include <cstdint>

namespace eddy::bloblang {

/// What a run on this thread does about a call that waits for the disk.
enum class waiting : std::uint8_t {
  forbidden,  ///< On a shard, where the run fails unless it was asked to be brief.
  offload,    ///< On a shard, where whoever catches `would_wait` starts it again on a worker.
  allowed,
};

inline thread_local waiting waiting_here = waiting::forbidden;

struct would_wait {};

}  // namespace eddy::bloblang
