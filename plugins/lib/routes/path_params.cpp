#include "plugins/lib/routes/path_params.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "bloblang/interpolation.hpp"

namespace eddy::routes {

bool check_path_params(const config::node& url, const path_pattern& path,
                       const config::context& ctx) {
  bloblang::named_keys keys;
  // The field's own reader reports syntax errors.
  if (!bloblang::interpolation::compile(url.text, &keys)) return true;
  const auto known = path.param_names();
  bool valid = true;
  for (const auto& name : keys.path_params) {
    if (std::ranges::count(known, name) != 0) continue;
    ctx.error(url, fmt::format("the route's path {} has no {{{}}}", path.text(), name));
    valid = false;
  }
  return valid;
}

}  // namespace eddy::routes
