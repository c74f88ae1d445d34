#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "actors/protocol.hpp"
#include "core/async/future.hpp"

namespace eddy::actors {

/// One actor's deliveries that are still unanswered.
class correlator {
 public:
  future<outcome> ask(caf::actor self, const caf::actor& receiver, delivery&& job);

  /// An answer that nobody waits for any more is dropped.
  handled settle(delivered& reply);

  /// Stops waiting. The deliveries themselves go on.
  void fail_all(const error& cause);

 private:
  struct question {
    /// Zero while the place is free.
    std::uint64_t serial = 0;
    std::optional<promise<outcome>> answer;
  };

  std::uint64_t last_serial_ = 0;
  std::vector<question> places_;
  std::vector<std::size_t> free_places_;
};

}  // namespace eddy::actors
