#pragma once

#include <string>

namespace eddy::net {

/// Why a peer's bytes are not HTTP that eddy accepts, and the status that a caller gets for them.
struct protocol_error {
  unsigned status = 400;
  std::string detail;
};

}  // namespace eddy::net
