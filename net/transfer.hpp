#pragma once

#include <cstddef>
#include <cstdint>

namespace eddy::net {

/// What came of one non-blocking read or write.
struct transfer {
  enum class state : std::uint8_t { moved, needs_read, needs_write, closed, failed };

  state result = state::failed;
  std::size_t bytes = 0;
};

}  // namespace eddy::net
