#pragma once

#include <memory>

#include "core/base/error.hpp"
#include "core/message/payload.hpp"

namespace eddy {

/// Fails if the body is known to be over `most` bytes. A stream of unknown length is returned in a
/// wrapper, whose read fails once it passes the limit.
result<std::shared_ptr<const payload>> limit_body(std::shared_ptr<const payload> body,
                                                  std::size_t most);

}  // namespace eddy
