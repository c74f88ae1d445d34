#pragma once

#include <string>
#include <vector>

#include "plugins/lib/archive/record.hpp"

/// What it takes to send a recorded request again.
namespace eddy::app {

/// Returns the recorded headers, without those that a new request must set for itself.
header_block headers_to_resend(const archive::record& one);

/// Returns the parts of the request that were masked or cut in `stored`, and that `edited` has not
/// made good. They are named as in `redacted`, such as `request.headers.Authorization`.
std::vector<std::string> missing_parts(const archive::record& stored,
                                       const archive::record& edited);

}  // namespace eddy::app
