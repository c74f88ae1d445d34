#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "core/http/path_pattern.hpp"

namespace eddy::plugin {

/// Which requests a route takes.
struct route_match {
  /// Names in lower case, each of which may start with `*.`. Empty for any host.
  std::vector<std::string> hosts;
  path_pattern path{"/post"};
  std::vector<std::string> allowed_verbs{"POST"};
  /// Headers that a request must carry, each with its value or with `*` for any.
  named_values required_headers;

  bool allows(std::string_view verb) const {
    return std::ranges::any_of(allowed_verbs, [&](auto& one) { return one == verb || one == "*"; });
  }
};

}  // namespace eddy::plugin
