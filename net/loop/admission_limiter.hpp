#pragma once

#include <cstddef>
#include <deque>

#include "core/async/future.hpp"

namespace eddy::net {

/// Bounds how many requests begin in one turn of an event loop.
///
/// Under overload, answers are then passed on before more work is taken. That keeps the requests
/// under way, and so memory and upstream connections, to what the upstream's latency calls for.
class admission_limiter {
 public:
  /// False if the request must `wait`.
  bool try_pass();
  /// Ends in a later turn, in the order of asking.
  future<void> wait();

  void next_turn();
  bool anyone_waits() const { return !waiting_.empty(); }

 private:
  std::size_t passed_ = 0;
  std::deque<promise<void>> waiting_;
};

}  // namespace eddy::net
