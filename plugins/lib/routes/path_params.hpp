#pragma once

#include "core/config/context.hpp"
#include "core/http/path_pattern.hpp"

namespace eddy::routes {

/// Reports each `path_param` in an interpolated URL that `path` does not have, since it would put
/// "null" in the URL. Returns whether there is none.
bool check_path_params(const config::node& url, const path_pattern& path,
                       const config::context& ctx);

}  // namespace eddy::routes
