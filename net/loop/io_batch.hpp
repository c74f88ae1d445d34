#pragma once

#include <memory>
#include <vector>

namespace eddy::net {

class stream;

/// The reads and writes of one turn of an event loop. Running the system calls back to back keeps
/// the kernel's code, and then ours, in the CPU's caches.
struct io_batch {
  /// A completed read whose reader has not been resumed yet.
  struct pending_read {
    std::shared_ptr<stream> connection;
    bool arrived = false;
    bool ended = false;
  };

  std::vector<pending_read> reads;
  std::vector<std::shared_ptr<stream>> writes;
  /// The writes being flushed. Their writers may add to `writes` meanwhile.
  std::vector<std::shared_ptr<stream>> current_writes;
};

}  // namespace eddy::net
