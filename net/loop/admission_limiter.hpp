#pragma once

#include <cstddef>
#include <deque>

#include "core/async/future.hpp"

namespace eddy::net {

/// Limits how many requests start in one turn of an event loop.
///
/// Under overload, responses are then sent before more work is taken on. That keeps the number of
/// requests in flight, and with it memory and upstream connections, at what the upstream's latency
/// needs.
class admission_limiter {
 public:
  /// Returns false if the request must `wait`.
  bool try_pass();
  /// Completes in a later turn, first come, first served.
  future<void> wait();

  void next_turn();
  bool anyone_waits() const { return !waiting_.empty(); }

 private:
  std::size_t passed_ = 0;
  std::deque<promise<void>> waiting_;
};

}  // namespace eddy::net
