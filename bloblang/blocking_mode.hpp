#pragma once

#include <cstdint>

namespace eddy::bloblang {

/// What a run on this thread does about a call that would block on the disk.
enum class blocking_mode : std::uint8_t {
  forbidden,  ///< On a shard. A brief run is interrupted, and any other fails.
  offload,    ///< On a shard. The call throws `would_block`, and the run restarts on a worker.
  allowed,
};

inline thread_local blocking_mode thread_blocking_mode = blocking_mode::forbidden;

struct would_block {};

}  // namespace eddy::bloblang
