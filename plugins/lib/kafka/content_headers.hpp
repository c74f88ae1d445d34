#pragma once

#include "core/message/payload.hpp"

namespace eddy::kafka {

/// Clears a Content-Encoding or a multipart Content-Type that the bytes clearly do not match. Some
/// producers copy these headers from a request whose body they have since decoded, split or
/// replaced.
void drop_stale_content_headers(payload& body);

}  // namespace eddy::kafka
