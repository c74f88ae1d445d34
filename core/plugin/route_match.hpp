#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "core/http/path_pattern.hpp"

namespace eddy::plugin {

/// Which requests a route takes.
struct route_match {
  path_pattern path{"/post"};
  std::vector<std::string> allowed_verbs{"POST"};

  bool allows(std::string_view verb) const {
    return std::ranges::any_of(allowed_verbs, [&](auto& one) { return one == verb || one == "*"; });
  }
};

}  // namespace eddy::plugin
