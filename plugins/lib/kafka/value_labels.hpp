#pragma once

#include "core/message/payload.hpp"

namespace eddy::kafka {

/// Forgets a Content-Encoding or a multipart Content-Type that the bytes plainly do not have. Some
/// producers copy these from a request whose body they have since decoded, split or replaced.
void drop_stale_labels(payload& body);

}  // namespace eddy::kafka
