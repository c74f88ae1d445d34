#pragma once

#include "core/http/header_block.hpp"
#include "core/message/payload.hpp"

namespace eddy {

/// Gives the headers of a request or a response the type and the encoding of `body`, which replaces
/// the body that they came with. The old Content-Encoding must have been removed.
void describe_changed_body(const payload& body, header_block& headers);

}  // namespace eddy
