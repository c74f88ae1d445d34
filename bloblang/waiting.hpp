#pragma once

#include <cstdint>
#include <stdexcept>

namespace eddy::bloblang {

/// What a run on this thread does about a call that waits for the disk.
enum class waiting : std::uint8_t {
  forbidden,  ///< On a shard, where the run fails.
  elsewhere,  ///< On a shard, where whoever catches `would_wait` starts it again on a worker.
  allowed,
};

inline thread_local waiting waiting_here = waiting::forbidden;

/// Ends a run in a way that its `catch` cannot take for a missing key.
struct would_wait : std::runtime_error {
  using runtime_error::runtime_error;
};

}  // namespace eddy::bloblang
