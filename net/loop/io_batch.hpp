#pragma once

#include <memory>
#include <vector>

namespace eddy::net {

class stream;

/// The reads and writes of one turn of an event loop. System calls that run back to back keep the
/// kernel's code, and then ours, in the processor's caches.
struct io_batch {
  /// A read whose reader is yet to hear of it.
  struct pending_read {
    std::shared_ptr<stream> of;
    bool arrived = false;
    bool ended = false;
  };

  std::vector<pending_read> reads;
  std::vector<std::shared_ptr<stream>> writes;
  /// Those that are being made, while their writers may gather the next.
  std::vector<std::shared_ptr<stream>> current_writes;
};

}  // namespace eddy::net
