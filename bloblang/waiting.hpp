#pragma once

#include <cstdint>

namespace eddy::bloblang {

/// What a run on this thread does about a call that would block on the disk.
enum class waiting : std::uint8_t {
  forbidden,  ///< On a shard. A brief run is interrupted, and any other fails.
  offload,    ///< On a shard. The call throws `would_wait`, and the run restarts on a worker.
  allowed,
};

inline thread_local waiting waiting_here = waiting::forbidden;

struct would_wait {};

}  // namespace eddy::bloblang
